package main

import "tributary.dev/tributary"

func (c config) Transform(object tributary.JSON) (any, error) {
	switch c.Do {
	case "echo":
		child := map[string]any{"text": c.Text}
		err := object.Decode(&child)
		return child, err
	case "log":
		tributary.Logf(tributary.Info, "info %s", c.Text)
		return nil, nil
	default:
		return nil, c.misbehave()
	}
}
