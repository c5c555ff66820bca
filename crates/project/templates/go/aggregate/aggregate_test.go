// Unit tests, which need no build. Run them with:
//
//	go test

package main

import (
	"testing"

	"tributary.dev/tributary"
	"tributary.dev/tributary/plugintest"
)

func TestAPodWithNoStatusIsNotRunning(t *testing.T) {
	pods := plugintest.Group("pods", `{"status": {"phase": "Running"}}`, `{}`)
	output, err := config{Minimum: 2}.Aggregate(tributary.Input{Groups: []tributary.Group{pods}})
	if err != nil {
		t.Fatal(err)
	}
	plugintest.EqualJSON(t, output.Status, `{"running": 1, "enough": false}`)
}
