// Counts a Pool's running Pods.
package main

import (
	"errors"

	"tributary.dev/tributary"
)

type config struct{ Minimum int }

type pod struct{ Status struct{ Phase string } }

// Check names the fields that Aggregate reads. It is shown no others.
func (c config) Check(subject tributary.Subject) (tributary.Needs, error) {
	if c.Minimum < 0 {
		return tributary.Needs{}, errors.New("minimum must not be negative")
	}
	if subject.IsParent() {
		return tributary.Fields(), nil
	}
	return tributary.Fields("/status/phase"), nil
}

func (c config) Aggregate(input tributary.Input) (tributary.Output, error) {
	pods, err := tributary.Objects[pod](input.Groups...)
	if err != nil {
		return tributary.Output{}, err
	}
	running := 0
	for _, pod := range pods {
		if pod.Status.Phase == "Running" {
			running++
		}
	}
	status := map[string]any{"running": running, "enough": running >= c.Minimum}
	return tributary.Output{Status: status}, nil
}

func init() { tributary.ExportAggregate[config]() }

func main() {}
