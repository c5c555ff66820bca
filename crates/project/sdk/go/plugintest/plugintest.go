// Package plugintest runs a plugin in go test or a debugger, with no WebAssembly and no cluster.
//
// A test calls the plugin's methods itself. The plugin sees objects exactly as they are given: they
// are not sorted, and not cut down to what its Check asks for.
package plugintest

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"tributary.dev/tributary"
	"tributary.dev/tributary/internal/hook"
	"tributary.dev/tributary/reconcile"
)

// A Host answers a plugin's imports, and collects its log.
type Host struct {
	// Cache answers tributary.ReadCache. If it is nil, every read fails.
	Cache func(source string, filter tributary.Filter) ([]tributary.Group, error)
	// Prometheus answers tributary.QueryPrometheus. If it is nil, every query fails.
	Prometheus func(endpoint, expression string) (tributary.JSON, error)
	// Logs holds what was passed to tributary.Logf.
	Logs []LogLine
}

// A LogLine is one call of tributary.Logf.
type LogLine struct {
	Level   tributary.Level
	Message string
}

// NewHost returns the Host that plugins use until the test ends. A process has one Host at a time,
// so the test cannot be parallel.
func NewHost(t testing.TB) *Host {
	// This makes package testing refuse t.Parallel.
	t.Setenv("TRIBUTARY_TEST_HOST", t.Name())
	host, previous := &Host{}, hook.Host
	hook.Host = imports{host}
	t.Cleanup(func() { hook.Host = previous })
	return host
}

// Group returns a current group in the cluster "local", with objects that are given as JSON text.
// Set its fields to get any other group.
func Group(source string, objects ...string) tributary.Group {
	return tributary.Group{
		Source:    source,
		Cluster:   "local",
		Freshness: tributary.Current,
		Objects:   tributary.JSON("[" + strings.Join(objects, ",") + "]"),
	}
}

// ChildGroup is like Group, for one entry of a Controller's children.
func ChildGroup(name, apiVersion, kind string, objects ...string) tributary.Group {
	group := Group(name, objects...)
	group.ClusterLabels = map[string]string{"apiVersion": apiVersion, "kind": kind}
	return group
}

// Wanted returns the objects of a reconciler's Children, for EqualJSON. It fails the test if
// Children is nil, because that fails the call in a component.
func Wanted(t testing.TB, output reconcile.Output) []any {
	t.Helper()
	if output.Children == nil {
		t.Fatal("the output's Children is nil")
	}
	objects := []any{}
	for _, child := range output.Children {
		objects = append(objects, child.Object)
	}
	return objects
}

// EqualJSON fails the test unless got, such as a status or a transform's result, marshals as the
// JSON text want. The order of keys and white space do not matter.
func EqualJSON(t testing.TB, got any, want string) {
	t.Helper()
	text, err := json.Marshal(got)
	if err != nil {
		t.Fatalf("the result cannot be written as JSON: %v", err)
	}
	var actual, expected any
	err = errors.Join(tributary.JSON(text).Decode(&actual), tributary.JSON(want).Decode(&expected))
	if err != nil {
		t.Fatalf("cannot compare %s with %s: %v", text, want, err)
	}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %s, want %s", text, want)
	}
}

// An imports implements tributary's interface fakeHost, so that Host needs no exported methods.
type imports struct{ host *Host }

func (i imports) WriteLog(level tributary.Level, message string) {
	i.host.Logs = append(i.host.Logs, LogLine{level, message})
}

func (i imports) ReadCache(source string, filter tributary.Filter) ([]tributary.Group, error) {
	if i.host.Cache == nil {
		return nil, errors.New("the test's Host has no Cache")
	}
	return i.host.Cache(source, filter)
}

func (i imports) QueryPrometheus(endpoint, expression string) (tributary.JSON, error) {
	if i.host.Prometheus == nil {
		return nil, errors.New("the test's Host has no Prometheus")
	}
	return i.host.Prometheus(endpoint, expression)
}
