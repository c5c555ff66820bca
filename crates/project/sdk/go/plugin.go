// Package tributary turns a Go type into a Tributary plugin.
//
// The type is the plugin's configuration, and its methods hold the logic. Every call runs in a new
// instance, so a variable never outlives one. Outside WebAssembly the package builds too, and
// package plugintest helps with unit tests. Package pieces is for parents with very many children.
// Package reconcile is for a Controller's plugin, which computes children. Packages quantity and
// conditions handle those Kubernetes values, and time.ParseDuration reads its durations.
//
// The sandbox's random numbers have a fixed seed, even those of crypto/rand. They are no source of
// secrets, so never make a password, a token or a key from them. A reconciler can have the host
// make one, with the annotation tributary.dev/generate on a wanted Secret.
package tributary

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
)

// An Aggregator computes a parent's status from its children.
type Aggregator interface {
	// Check validates the configuration. It is called for the parent and for each source, before
	// any object is seen.
	Check(Subject) (Needs, error)
	// Aggregate computes the status. On an error the parent keeps its own, and the call is retried.
	Aggregate(Input) (Output, error)
}

// A Transformer rewrites an object on its way into the cache.
type Transformer interface {
	// Check validates the configuration before any object is seen.
	Check(Subject) (Needs, error)
	// Transform returns what to cache, which must marshal as a JSON object, or nil to leave the
	// object out.
	Transform(object JSON) (any, error)
}

// ExportAggregate makes P the component's aggregator. Call it from an init function.
func ExportAggregate[P Aggregator]() {
	aggregator = func(config JSON) (Aggregator, error) { return configure[P](config) }
}

// ExportTransform makes P the component's transform. Call it from an init function.
func ExportTransform[P Transformer]() {
	transformer = func(config JSON) (Transformer, error) { return configure[P](config) }
}

var (
	aggregator = func(JSON) (Aggregator, error) {
		panic("no init function called tributary.ExportAggregate")
	}
	transformer = func(JSON) (Transformer, error) {
		panic("no init function called tributary.ExportTransform")
	}
)

func configure[P any](config JSON) (plugin P, err error) {
	err = config.decodeConfig(&plugin)
	return plugin, err
}

func (j JSON) decodeConfig(plugin any) error {
	decoder := j.decoder()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(plugin); err != nil {
		return fmt.Errorf("invalid config: %w", err)
	}
	return nil
}

// JSON is text that has not been parsed yet. It marshals as that text.
type JSON []byte

// Decode is json.Unmarshal, except that a number in an interface value is an exact json.Number.
func (j JSON) Decode(into any) error { return j.decoder().Decode(into) }

// MarshalJSON returns the text.
func (j JSON) MarshalJSON() ([]byte, error) { return json.RawMessage(j).MarshalJSON() }

// UnmarshalJSON keeps a copy of the text.
func (j *JSON) UnmarshalJSON(text []byte) error { return (*json.RawMessage)(j).UnmarshalJSON(text) }

func (j JSON) decoder() *json.Decoder {
	decoder := json.NewDecoder(bytes.NewReader(j))
	decoder.UseNumber()
	return decoder
}

// A Subject is a kind of object that a plugin is about to be shown.
type Subject struct {
	Source     string // A source's name, or that of an entry of a Controller's children. Empty for the parent.
	APIVersion string
	Kind       string
}

// IsParent reports whether this is the parent rather than a source.
func (s Subject) IsParent() bool { return s.Source == "" }

// Needs is what a plugin reads of a subject. The zero value asks for whole objects.
type Needs struct {
	limited bool
	fields  []string
}

// Fields asks for the values at these JSON Pointers, in which * stands for every element or key.
// An object's apiVersion, kind, name, namespace and generation are always shown.
func Fields(pointers ...string) Needs { return Needs{true, pointers} }

// Freshness says how far a Group can be trusted.
type Freshness string

// The values of Freshness.
const (
	Current Freshness = "current" // The cluster is being watched.
	Stale   Freshness = "stale"   // It stopped answering; the objects are the last ones seen.
	Unknown Freshness = "unknown" // It was never listed, so an empty group says nothing.
	Absent  Freshness = "absent"  // The source is optional, and its kind is not installed.
)

// A Group is the objects that one source has in one cluster.
type Group struct {
	Source        string
	Cluster       string // A MemberCluster's name, or "local".
	ClusterLabels map[string]string
	Freshness     Freshness
	Objects       JSON     // An array, ordered by namespace, then name.
	Missing       []string // For a required source, the parent's keys that matched no object.
}

// Objects parses the objects of all the groups, however fresh.
func Objects[T any](groups ...Group) ([]T, error) {
	var all []T
	for _, group := range groups {
		var objects []T
		if err := group.Objects.Decode(&objects); err != nil {
			return nil, fmt.Errorf("source %s in cluster %s: %w", group.Source, group.Cluster, err)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// Input is one parent and its children.
type Input struct {
	Parent JSON    // With the owned part of the status that it has now.
	Groups []Group // One for each source and cluster, in source order, then by cluster.
	Now    time.Time
}

// Source returns the groups of one source.
func (in Input) Source(name string) []Group {
	var groups []Group
	for _, group := range in.Groups {
		if group.Source == name {
			groups = append(groups, group)
		}
	}
	return groups
}

// Output is what an aggregator asks the host to do.
type Output struct {
	// Status must marshal as a JSON object, from which the host writes what the Aggregation owns.
	// Nil leaves the parent as it is.
	Status any
	// RequeueAfter, if positive, asks for another call after this long, even if nothing changes.
	RequeueAfter time.Duration
}

// A Condition is an entry of a status's conditions. The host stamps the time and the generation.
// To read a child's conditions, or to stamp a nested one, use package conditions.
type Condition struct {
	Type    string `json:"type"`
	Status  string `json:"status"` // "True", "False" or "Unknown".
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}
