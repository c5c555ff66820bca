// Gives a Pool one ConfigMap for each of its members.
package main

import (
	"errors"

	"tributary.dev/tributary"
	"tributary.dev/tributary/reconcile"
)

type config struct{ Greeting string }

// Check names the fields that Reconcile reads. It is shown no others.
func (c config) Check(subject tributary.Subject) (tributary.Needs, error) {
	if subject.IsParent() {
		return tributary.Fields("/spec/members"), nil
	}
	return tributary.Fields(), nil
}

// Reconcile returns every child that should exist. Any other is deleted.
func (c config) Reconcile(input reconcile.Input) (reconcile.Output, error) {
	var pool struct {
		Metadata struct{ Name string }
		Spec     struct{ Members []string }
	}
	if err := input.Parent.Decode(&pool); err != nil {
		return reconcile.Output{}, err
	}
	// An error keeps the children, whereas an empty list would delete them.
	if pool.Spec.Members == nil {
		return reconcile.Output{}, errors.New("spec.members must be a list")
	}
	children := []reconcile.Child{}
	for _, member := range pool.Spec.Members {
		object := map[string]any{
			"apiVersion": "v1",
			"kind":       "ConfigMap",
			"metadata":   map[string]any{"name": pool.Metadata.Name + "-" + member},
			"data":       map[string]any{"greeting": c.Greeting + ", " + member},
		}
		children = append(children, reconcile.Child{Object: object, Reason: "spec.members lists " + member})
	}
	return reconcile.Output{Children: children}, nil
}

func init() { reconcile.Export[config]() }

func main() {}
