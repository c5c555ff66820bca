package tributary

// The component gets only those of these exports that its world has.

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"time"
	"unsafe"
)

//go:wasmexport tributary:plugin/aggregate@1.1.0#check
func exportAggregateCheck(config, configLength, hasSource, source, sourceLength, version, versionLength, kind, kindLength uint32) uint32 {
	subject := liftSubject(span{source, hasSource * sourceLength}, span{version, versionLength}, span{kind, kindLength})
	return enter(func() (option, error) { return check(aggregator, span{config, configLength}, subject) })
}

//go:wasmexport tributary:plugin/transform@1.1.0#check
func exportTransformCheck(config, configLength, hasSource, source, sourceLength, version, versionLength, kind, kindLength uint32) uint32 {
	subject := liftSubject(span{source, hasSource * sourceLength}, span{version, versionLength}, span{kind, kindLength})
	return enter(func() (option, error) { return check(transformer, span{config, configLength}, subject) })
}

//go:wasmexport tributary:plugin/transform@1.1.0#apply
func exportTransform(object, objectLength, config, configLength uint32) uint32 {
	return enter(func() (option, error) {
		plugin, err := transformer(span{config, configLength}.json())
		if err != nil {
			return option{}, err
		}
		result, err := plugin.Transform(span{object, objectLength}.json())
		if err != nil {
			return option{}, err
		}
		return lowerJSON(result)
	})
}

//go:wasmexport tributary:plugin/aggregate@1.1.0#apply
func exportAggregate(parent, parentLength, groups, groupsLength, config, configLength, now, nowLength uint32) uint32 {
	return enter(func() (wire wireOutput, err error) {
		plugin, err := aggregator(span{config, configLength}.json())
		if err != nil {
			return wire, err
		}
		input, err := liftInput(span{parent, parentLength}, span{groups, groupsLength}, span{now, nowLength})
		if err != nil {
			return wire, err
		}
		return lowerOutput(plugin.Aggregate(input))
	})
}

func liftInput(parent, groups, now span) (Input, error) {
	parsed, err := time.Parse(time.RFC3339, now.text())
	return Input{Parent: parent.json(), Groups: liftGroups(groups), Now: parsed}, err
}

func lowerOutput(output Output, err error) (wireOutput, error) {
	var wire wireOutput
	if err != nil {
		return wire, err
	}
	if output.RequeueAfter > 0 {
		// Rounded up: a plugin that is woken before its deadline would only have to ask again.
		wire.hasRequeue, wire.requeueAfterMs = 1, uint64((output.RequeueAfter-1).Milliseconds()+1)
	}
	wire.status, err = lowerJSON(output.Status)
	return wire, err
}

type option struct {
	isSome uint32
	value  span
}

type wireOutput struct {
	status                     option
	hasRequeue, requeueAfterMs uint64
}

// Runs a plugin's code, and returns the address of its result<T, string>.
func enter[T any](call func() (T, error)) uint32 {
	debug.SetGCPercent(100)
	var result struct {
		isError uint32
		payload T
	}
	var err error
	if result.payload, err = call(); err != nil {
		result.isError = 1
		*(*span)(unsafe.Pointer(&result.payload)) = lowerText(err.Error())
	}
	return keep(unsafe.Pointer(&result))
}

func liftSubject(source, apiVersion, kind span) Subject {
	return Subject{Source: source.text(), APIVersion: apiVersion.text(), Kind: kind.text()}
}

type checker interface{ Check(Subject) (Needs, error) }

func check[P checker](load func(JSON) (P, error), config span, subject Subject) (option, error) {
	plugin, err := load(config.json())
	if err != nil {
		return option{}, err
	}
	return lowerNeeds(plugin.Check(subject))
}

func lowerNeeds(needs Needs, err error) (option, error) {
	var fields []span
	for _, field := range needs.fields {
		fields = append(fields, lowerText(field))
	}
	return option{flag(needs.limited), lowerList(fields)}, err
}

// A nil of any type is none.
func lowerJSON(value any) (option, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return option{}, fmt.Errorf("the result cannot be written as JSON: %w", err)
	}
	return option{flag(string(text) != "null"), lowerList(text)}, nil
}
