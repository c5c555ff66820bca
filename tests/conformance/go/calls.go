package main

import (
	"errors"
	"fmt"
	"time"

	"tributary.dev/tributary"
	"tributary.dev/tributary/conditions"
	"tributary.dev/tributary/quantity"
)

// runCalls runs the rows of tests/values.yaml: an operation, its arguments, and a place for the
// result.
func runCalls(input tributary.Input) (rows [][]any, err error) {
	type child struct {
		Spec struct{ Value [][]tributary.JSON }
	}
	children, err := tributary.Objects[child](input.Groups...)
	if err != nil {
		return nil, err
	}
	for _, given := range children[0].Spec.Value {
		given = given[:len(given)-1]
		result, err := call(decode[string](given[0]), given[1:], input.Now)
		if err != nil {
			result = err.Error()
		}
		var row []any
		for _, cell := range given {
			row = append(row, cell)
		}
		rows = append(rows, append(row, result))
	}
	return rows, nil
}

func call(operation string, args []tributary.JSON, now time.Time) (any, error) {
	switch operation {
	case "microseconds":
		// The standard library has its own messages, and accepts a negative duration.
		text := decode[string](args[0])
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			return nil, fmt.Errorf("%q is not a duration such as 1h30m, from 0 to 292 years", text)
		}
		return duration.Microseconds(), nil
	case "get":
		var list conditions.List
		if args[0].Decode(&list) != nil {
			return nil, errors.New("wrong type")
		}
		return list.Get(decode[string](args[1])), nil
	case "isTrue":
		return decode[conditions.List](args[0]).IsTrue(decode[string](args[1])), nil
	case "create":
		return create(args[0], decode[string](args[1])), nil
	case "stamp":
		return create(args[0], "").Stamped(decode[conditions.List](args[1]).Get("Ready"), now), nil
	}
	return calculate(operation, args)
}

func calculate(operation string, args []tributary.JSON) (any, error) {
	terms := make([]quantity.Quantity, len(args))
	for at, arg := range args {
		if err := arg.Decode(&terms[at]); err != nil {
			return nil, err
		}
	}
	switch operation {
	case "quantity":
		return terms[0], nil
	case "add":
		return terms[0].Add(terms[1])
	case "subtract":
		return terms[0].Sub(terms[1])
	case "sum":
		return quantity.Sum(terms...)
	case "compare":
		return terms[0].Cmp(terms[1]), nil
	case "float":
		return terms[0].Float64(), nil
	}
	panic("there is no operation " + operation)
}

func create(holds tributary.JSON, message string) conditions.Condition {
	status := conditions.Unknown
	if holds := decode[*bool](holds); holds != nil {
		status = conditions.StatusOf(*holds)
	}
	return conditions.Condition{Type: "Ready", Status: status, Reason: "Counted", Message: message}
}

func decode[T any](text tributary.JSON) (value T) {
	if err := text.Decode(&value); err != nil {
		panic(err)
	}
	return value
}
