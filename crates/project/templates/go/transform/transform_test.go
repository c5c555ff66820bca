// Unit tests, which need no build. Run them with:
//
//	go test

package main

import (
	"testing"

	"tributary.dev/tributary"
	"tributary.dev/tributary/plugintest"
)

func TestAFinishedPodIsLeftOut(t *testing.T) {
	pod := tributary.JSON(`{"status": {"phase": "Succeeded"}}`)
	result, err := config{MaxRestarts: 3}.Transform(pod)
	if err != nil {
		t.Fatal(err)
	}
	plugintest.EqualJSON(t, result, `null`)
}
