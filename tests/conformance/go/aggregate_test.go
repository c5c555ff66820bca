package main

import (
	"testing"

	"tributary.dev/tributary"
	"tributary.dev/tributary/plugintest"
	"tributary.dev/tributary/reconcile"
)

func run(t *testing.T, plugin config) any {
	t.Helper()
	output, err := plugin.Aggregate(tributary.Input{})
	if err != nil {
		t.Fatal(err)
	}
	return output.Status
}

func TestTheCacheGetsTheSourceAndTheFilter(t *testing.T) {
	host := plugintest.NewHost(t)
	plugin := config{Do: "read", Text: "settings", Filter: tributary.Filter{Name: "main"}}
	if _, err := plugin.Aggregate(tributary.Input{}); err == nil {
		t.Error("a Host with no Cache answered a read")
	}
	host.Cache = func(source string, filter tributary.Filter) ([]tributary.Group, error) {
		return []tributary.Group{plugintest.Group(source, `{"spec": "`+filter.Name+`"}`)}, nil
	}
	plugintest.EqualJSON(t, run(t, plugin), `{"result": [{
		"source": "settings", "cluster": "local", "freshness": "current", "specs": ["main"],
		"labels": null, "missing": null
	}]}`)
}

func TestPrometheusGetsTheEndpointAndTheExpression(t *testing.T) {
	plugintest.NewHost(t).Prometheus = func(endpoint, expression string) (tributary.JSON, error) {
		return tributary.JSON(`{"` + endpoint + `": "` + expression + `"}`), nil
	}
	plugintest.EqualJSON(t, run(t, config{Do: "query", Text: "up"}), `{"result": {"main": "up"}}`)
}

func TestAReconcilerIsShownTheKindOfItsChildren(t *testing.T) {
	children := plugintest.ChildGroup("children", "a/v1", "Child", `{"spec": 1}`)
	input := reconcile.Input{Parent: tributary.JSON(`{}`), Children: []tributary.Group{children}}
	output, err := config{Do: "echo"}.Reconcile(input)
	if err != nil {
		t.Fatal(err)
	}
	plugintest.EqualJSON(t, plugintest.Wanted(t, output), `[]`)
	plugintest.EqualJSON(t, output.Status, `{"result": {
		"parent": "", "text": "", "now": "0001-01-01T00:00:00Z", "finalizing": false,
		"sources": null,
		"children": [{
			"source": "children", "cluster": "local", "freshness": "current", "specs": [1],
			"labels": {"apiVersion": "a/v1", "kind": "Child"}, "missing": null
		}]
	}}`)
}

func TestTheLogIsCollected(t *testing.T) {
	host := plugintest.NewHost(t)
	run(t, config{Do: "log", Text: "a"})
	if len(host.Logs) != 4 || host.Logs[2] != (plugintest.LogLine{Level: tributary.Warn, Message: "warn a"}) {
		t.Errorf("the log is %v", host.Logs)
	}
}
