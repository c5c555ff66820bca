// Leaves out finished Pods, and marks those that keep restarting as failed.
package main

import "tributary.dev/tributary"

type config struct{ MaxRestarts int }

type pod struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Metadata   tributary.JSON `json:"metadata"`
	Status     struct {
		Phase      string         `json:"phase,omitempty"`
		Conditions tributary.JSON `json:"conditions,omitempty"`
		Containers []struct {
			RestartCount int `json:"restartCount"`
		} `json:"containerStatuses,omitempty"`
	} `json:"status"`
}

// Check names the fields that Transform reads or passes on. It is shown no others.
func (config) Check(tributary.Subject) (tributary.Needs, error) {
	restarts := "/status/containerStatuses/*/restartCount"
	return tributary.Fields("/status/phase", "/status/conditions", restarts), nil
}

func (c config) Transform(object tributary.JSON) (any, error) {
	var pod pod
	if err := object.Decode(&pod); err != nil || pod.Status.Phase == "Succeeded" {
		return nil, err
	}
	restarts := 0
	for _, container := range pod.Status.Containers {
		restarts += container.RestartCount
	}
	if restarts > c.MaxRestarts {
		pod.Status.Phase = "Failed"
	}
	return pod, nil
}

func init() { tributary.ExportTransform[config]() }

func main() {}
