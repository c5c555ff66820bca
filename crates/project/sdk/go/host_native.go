//go:build !wasm

package tributary

import (
	"errors"
	"log"
)

var errNoHost = errors.New("there is no host outside WebAssembly; use `tributary plugin test`")

func writeLog(_ Level, message string) { log.Print(message) }

func readCache(string, Filter) ([]Group, error) { return nil, errNoHost }

func queryPrometheus(string, string) (JSON, error) { return nil, errNoHost }
