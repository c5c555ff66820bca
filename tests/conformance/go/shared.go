// The conformance plugin.
package main

import (
	"cmp"
	"errors"
	"fmt"

	"tributary.dev/tributary"
	"tributary.dev/tributary/reconcile"
)

type config struct {
	Do, Text  string
	Filter    tributary.Filter
	Want      []reconcile.Child
	Hold      []reconcile.Held
	Finalized bool
}

func (c config) Check(subject tributary.Subject) (needs tributary.Needs, err error) {
	switch {
	case c.Do == "reject" && c.Text == subject.Kind:
		source := cmp.Or(subject.Source, "the parent")
		err = fmt.Errorf("отказ: %s is %s %s", source, subject.APIVersion, subject.Kind)
	case subject.IsParent() && c.Do == "list":
		needs = tributary.Fields("/spec/shown", "/spec/hidden")
	case subject.IsParent():
		needs = tributary.Fields()
	case subject.Source != "settings":
		needs = tributary.Fields("/spec/value")
	}
	return needs, err
}

func (c config) misbehave() error {
	if c.Do == "crash" {
		panic(c.Text)
	}
	return errors.New(c.Text)
}

func init() {
	tributary.ExportAggregate[config]()
	tributary.ExportTransform[config]()
	reconcile.Export[config]()
}

func main() {}
