// Package reconcile computes the children that a parent should have, for a Controller. The host
// creates, updates and deletes them, so a child that an Output leaves out is deleted.
//
// A project exports the interface if it has the file reconcile.go. Beside an aggregator or a
// transform, a source file at its top level must also import this package.
package reconcile

import (
	"errors"
	"fmt"
	"time"

	"tributary.dev/tributary"
	"tributary.dev/tributary/internal/hook"
)

// A Reconciler computes a parent's children.
type Reconciler interface {
	// Check validates the configuration. It is called for the parent, for each entry of the
	// Controller's children and for each source, before any object is seen.
	Check(tributary.Subject) (tributary.Needs, error)
	// Reconcile returns every child that should exist. On an error no child is touched, the parent
	// keeps its status, and the call is retried.
	Reconcile(Input) (Output, error)
}

// Input is one parent, its children and its sources.
type Input struct {
	// Parent has the status that it has now.
	Parent tributary.JSON
	// Children has one group for each entry of the Controller's children. A group's Source is the
	// entry's name, and its ClusterLabels are the entry's apiVersion and kind. Each object has its
	// verdict in the field tributary.dev/health, unless Check asks for other fields only.
	Children []tributary.Group
	// Sources has one group for each source and cluster, in source order, then by cluster.
	Sources []tributary.Group
	Now     time.Time
	// Finalizing is set while the parent is being deleted, and waits for Output.Finalized.
	Finalizing bool
}

// ChildrenOf decodes the existing children of one entry of the Controller's children. It fails if
// there is no such entry.
func ChildrenOf[T any](input Input, name string) ([]T, error) {
	groups := tributary.Input{Groups: input.Children}.Source(name)
	if len(groups) == 0 {
		return nil, fmt.Errorf("the Controller's children have no entry called %q", name)
	}
	return tributary.Objects[T](groups...)
}

// Source decodes the objects of one source, from every cluster and however fresh. It fails if the
// Controller has no such source.
func Source[T any](input Input, name string) ([]T, error) {
	groups := tributary.Input{Groups: input.Sources}.Source(name)
	// A source has no group if it selects no cluster. Only the host can tell that from a misspelt
	// name, and a read of the empty name asks it for nothing more.
	if len(groups) == 0 {
		if _, err := tributary.ReadCache(name, tributary.Filter{Name: hook.EmptyName}); err != nil {
			return nil, fmt.Errorf("cannot read source %q: %w", name, err)
		}
	}
	return tributary.Objects[T](groups...)
}

// Output is what a reconciler asks the host to do.
type Output struct {
	// Children are all the children that should exist, in the order in which to write them. Any
	// other child is deleted, unless it is held. Nil is an error, so that a forgotten field deletes
	// nothing. To want no children, use []Child{}.
	Children []Child
	// Held are the children that cannot be computed yet.
	Held []Held
	// Status must marshal as a JSON object, from which the host writes what the Controller owns.
	// The host adds the children's health, so nil is enough for a Ready condition.
	Status any
	// Finalized lets the parent go. It is read only while the input is Finalizing.
	Finalized bool
	// RequeueAfter, if positive, asks for another call after this long, even if nothing changes.
	RequeueAfter time.Duration
}

// A Child is an object that should exist.
type Child struct {
	// Object must marshal as a JSON object with an apiVersion, a kind and a metadata.name. The host
	// enforces every field that it has, so leave out those that others may set.
	Object any
	// Reason says why it is wanted, for tributary explain. It may be empty.
	Reason string
}

// A Held is a child that is neither created, changed nor deleted.
type Held struct {
	APIVersion string
	Kind       string
	Namespace  string // Needed only for a namespaced child of a cluster-scoped parent.
	Name       string // If it is empty, no child of the kind is deleted.
	Reason     string // What it waits for.
}

// Export makes P the component's reconciler. Call it from an init function.
func Export[P Reconciler]() {
	hook.Reconciler = func(configure func(any) error) (any, error) {
		var plugin P
		err := configure(&plugin)
		return exported{plugin}, err
	}
}

var errNoChildren = errors.New("the output's Children is nil; to delete every child, use []reconcile.Child{}")

// An exported has only types that package tributary knows.
type exported struct{ Reconciler }

func (e exported) Apply(input tributary.Input, sources []tributary.Group, finalizing bool) (tributary.Output, hook.Children, error) {
	output, err := e.Reconcile(Input{input.Parent, input.Groups, sources, input.Now, finalizing})
	if err == nil && output.Children == nil {
		err = errNoChildren
	}
	children := hook.Children{Finalized: output.Finalized}
	for _, child := range output.Children {
		children.Wanted = append(children.Wanted, hook.Wanted(child))
	}
	for _, child := range output.Held {
		children.Held = append(children.Held, hook.Held(child))
	}
	return tributary.Output{Status: output.Status, RequeueAfter: output.RequeueAfter}, children, err
}
