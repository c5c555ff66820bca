//go:build !wasm

package tributary

import (
	"errors"
	"log"

	"tributary.dev/tributary/internal/hook"
)

// A fakeHost is what package plugintest puts into hook.Host.
type fakeHost interface {
	WriteLog(level Level, message string)
	ReadCache(source string, filter Filter) ([]Group, error)
	QueryPrometheus(endpoint, expression string) (JSON, error)
}

var errNoHost = errors.New("there is no host outside WebAssembly; use plugintest.NewHost")

func writeLog(level Level, message string) {
	if host, ok := hook.Host.(fakeHost); ok {
		host.WriteLog(level, message)
	} else {
		log.Print(message)
	}
}

func readCache(source string, filter Filter) ([]Group, error) {
	if host, ok := hook.Host.(fakeHost); ok {
		return host.ReadCache(source, filter)
	}
	return nil, errNoHost
}

func queryPrometheus(endpoint, expression string) (JSON, error) {
	if host, ok := hook.Host.(fakeHost); ok {
		return host.QueryPrometheus(endpoint, expression)
	}
	return nil, errNoHost
}
