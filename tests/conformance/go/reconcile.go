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

func (c config) echo(input reconcile.Input) (any, error) {
	var parent struct{ Metadata struct{ Name string } }
	parentErr := input.Parent.Decode(&parent)
	children, childrenErr := describe(input.Children, nil)
	sources, sourcesErr := describe(input.Sources, nil)
	own, ownErr := tributary.Objects[any](input.ChildrenOf("children")...)
	settings, settingsErr := tributary.Objects[any](input.Source("settings")...)
	return map[string]any{
		"parent":     parent.Metadata.Name,
		"text":       c.Text,
		"now":        input.Now,
		"finalizing": input.Finalizing,
		"counts":     []int{len(own), len(settings)},
		"children":   children,
		"sources":    sources,
	}, errors.Join(parentErr, childrenErr, sourcesErr, ownErr, settingsErr)
}
