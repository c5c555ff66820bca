package main

import (
	"errors"
	"fmt"
	"time"

	"tributary.dev/tributary"
)

func (c config) Aggregate(input tributary.Input) (output tributary.Output, err error) {
	var result any
	switch c.Do {
	case "echo":
		var parent struct{ Metadata struct{ Name string } }
		groups, err := describe(input.Groups, nil)
		if err := errors.Join(err, input.Parent.Decode(&parent)); err != nil {
			return output, err
		}
		result = map[string]any{"parent": parent.Metadata.Name, "text": c.Text, "now": input.Now, "groups": groups}
		output.RequeueAfter = 90 * time.Second
	case "list":
		children, err := c.listChildren(input)
		if err != nil {
			return output, err
		}
		return c.report(input, children)
	case "call":
		result, err = runCalls(input)
	case "read":
		result, err = describe(tributary.ReadCache(c.Text, c.Filter))
	case "query":
		var data tributary.JSON
		data, err = tributary.QueryPrometheus("main", c.Text)
		if result = data; data == nil {
			result = "pending"
		}
	case "log":
		tributary.Logf(tributary.Debug, "debug %s", c.Text)
		tributary.Logf(tributary.Info, "info %s", c.Text)
		tributary.Logf(tributary.Warn, "warn %s", c.Text)
		tributary.Logf(tributary.Error, "error %s", c.Text)
		fmt.Println("printed", c.Text)
		return output, nil
	default:
		err = c.misbehave()
	}
	output.Status = map[string]any{"result": result}
	return output, err
}

func describe(groups []tributary.Group, err error) ([]map[string]any, error) {
	var described []map[string]any
	for _, group := range groups {
		objects, err := tributary.Objects[struct{ Spec any }](group)
		if err != nil {
			return nil, err
		}
		specs := []any{}
		for _, object := range objects {
			specs = append(specs, object.Spec)
		}
		described = append(described, map[string]any{
			"source":    group.Source,
			"cluster":   group.Cluster,
			"labels":    group.ClusterLabels,
			"freshness": group.Freshness,
			"missing":   group.Missing,
			"specs":     specs,
		})
	}
	return described, err
}
