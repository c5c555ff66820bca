package main

import (
	"errors"
	"fmt"
	"time"

	"tributary.dev/tributary"
	"tributary.dev/tributary/pieces"
)

type object struct{ Spec map[string]any }

func (c config) CheckPieces() (tributary.Needs, error) {
	if c.Do != "list" {
		return tributary.Needs{}, fmt.Errorf("целиком: %s", c.Do)
	}
	return tributary.Fields("/spec/shown"), nil
}

func (c config) Summarize(piece tributary.Input) ([]any, error) {
	var parent object
	if err := errors.Join(c.failIfNamed("summarize"), piece.Parent.Decode(&parent)); err != nil {
		return nil, err
	}
	if parent.Spec["hidden"] != nil || piece.Now.Unix() != 0 {
		return nil, errors.New("summarize is shown too much")
	}
	return c.listChildren(piece)
}

func (c config) Merge(partials [][]any) ([]any, error) {
	return c.join(partials), c.failIfNamed("merge")
}

func (c config) Finish(input tributary.Input, partial []any) (tributary.Output, error) {
	if err := c.failIfNamed("finish"); err != nil {
		return tributary.Output{}, err
	}
	return c.report(input, partial)
}

func (c config) failIfNamed(step string) error {
	if c.Text == step {
		return fmt.Errorf("ошибка в %s", step)
	}
	return nil
}

func (c config) listChildren(input tributary.Input) ([]any, error) {
	var parent object
	if err := input.Parent.Decode(&parent); err != nil {
		return nil, err
	}
	var entries [][]any
	for _, group := range input.Groups {
		children, err := tributary.Objects[object](group)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			entries = append(entries, []any{map[string]any{
				"source":    group.Source,
				"cluster":   group.Cluster,
				"labels":    group.ClusterLabels,
				"freshness": group.Freshness,
				"value":     child.Spec["value"],
				"shown":     parent.Spec["shown"],
			}})
		}
	}
	return c.join(entries), nil
}

func (c config) join(partials [][]any) (joined []any) {
	for at, partial := range partials {
		if at > 0 {
			joined = append(joined, c.Text)
		}
		joined = append(joined, partial...)
	}
	return joined
}

func (c config) report(input tributary.Input, children []any) (tributary.Output, error) {
	var parent object
	groups, err := tributary.ReadCache("settings", tributary.Filter{})
	if err := errors.Join(err, input.Parent.Decode(&parent)); err != nil {
		return tributary.Output{}, err
	}
	settings, err := tributary.Objects[object](groups...)
	var missing [][]string
	for _, group := range input.Groups {
		missing = append(missing, group.Missing)
	}
	result := map[string]any{
		"children": children,
		"hidden":   parent.Spec["hidden"],
		"text":     c.Text,
		"now":      input.Now,
		"missing":  missing,
		"settings": len(settings),
	}
	return tributary.Output{Status: map[string]any{"result": result}, RequeueAfter: 90 * time.Second}, err
}

func init() { pieces.Export[config]() }
