package main

import (
	"errors"
	"time"

	"tributary.dev/tributary"
	"tributary.dev/tributary/reconcile"
)

func (c config) Reconcile(input reconcile.Input) (output reconcile.Output, err error) {
	var result any
	switch c.Do {
	case "want":
	case "forget":
		return output, nil
	case "echo":
		result, err = c.echo(input)
		output.RequeueAfter = 90 * time.Second
	case "entry":
		result, err = count(reconcile.ChildrenOf[any](input, c.Text))
	case "source":
		result, err = count(reconcile.Source[any](input, c.Text))
	case "read":
		result, err = describe(tributary.ReadCache(c.Text, c.Filter))
	default:
		err = c.misbehave()
	}
	if result != nil {
		output.Status = map[string]any{"result": result}
	}
	output.Children = append([]reconcile.Child{}, c.Want...)
	output.Held, output.Finalized = c.Hold, c.Finalized
	return output, err
}

func count(objects []any, err error) (int, error) { return len(objects), err }

func (c config) echo(input reconcile.Input) (any, error) {
	var parent struct{ Metadata struct{ Name string } }
	parentErr := input.Parent.Decode(&parent)
	children, childrenErr := describe(input.Children, nil)
	sources, sourcesErr := describe(input.Sources, nil)
	return map[string]any{
		"parent":     parent.Metadata.Name,
		"text":       c.Text,
		"now":        input.Now,
		"finalizing": input.Finalizing,
		"children":   children,
		"sources":    sources,
	}, errors.Join(parentErr, childrenErr, sourcesErr)
}
