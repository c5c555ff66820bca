// Unit tests, which need no build. Run them with:
//
//	go test

package main

import (
	"testing"

	"tributary.dev/tributary"
	"tributary.dev/tributary/plugintest"
	"tributary.dev/tributary/reconcile"
)

func TestAMemberGetsAConfigMap(t *testing.T) {
	pool := tributary.JSON(`{"metadata": {"name": "web"}, "spec": {"members": ["ada"]}}`)
	output, err := config{Greeting: "Hi"}.Reconcile(reconcile.Input{Parent: pool})
	if err != nil {
		t.Fatal(err)
	}
	plugintest.EqualJSON(t, plugintest.Wanted(t, output), `[{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web-ada"},
		"data": {"greeting": "Hi, ada"}
	}]`)
}
