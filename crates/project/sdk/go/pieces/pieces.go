// Package pieces computes an aggregator in several calls, so that a change to one of many children
// is cheap.
//
// The host cuts a large parent's children into consecutive pieces and keeps their partial results.
// Wherever the cuts fall, the output must be that of Aggregate. The host calls that instead when
// there are few children, and when one of these methods fails.
//
// A project exports the interface if a source file at its top level imports this package.
package pieces

import (
	"fmt"

	"tributary.dev/tributary"
	"tributary.dev/tributary/internal/hook"
)

// An Aggregator works in pieces. A Partial is what some children come to. It passes between calls
// as JSON, so its fields must be exported, and it should stay small.
type Aggregator[Partial any] interface {
	tributary.Aggregator
	// Summarize reduces one piece to a partial result. The piece has only the groups that it has
	// objects of, and their Missing is empty. Its time is the Unix epoch, and no import but the log
	// works.
	Summarize(piece tributary.Input) (Partial, error)
	// Merge combines the partial results of two or more consecutive pieces, which come in order.
	Merge(partials []Partial) (Partial, error)
	// Finish computes the output from the partial result of all the children. The input is that of
	// Aggregate, except that its groups have no objects.
	Finish(input tributary.Input, partial Partial) (tributary.Output, error)
}

// A Checker is an Aggregator that reads the parent in Summarize, or that cannot compute every
// configuration in pieces. Any other is shown only the parent's apiVersion, kind, name and namespace.
type Checker interface {
	// CheckPieces says which of the parent's fields Summarize reads, out of those that Check asked
	// for. An error is no fault: it says why this configuration must be computed whole.
	CheckPieces() (tributary.Needs, error)
}

// Export offers P's methods to the host. Call it from an init function, beside
// tributary.ExportAggregate. Partial is inferred.
func Export[P Aggregator[Partial], Partial any]() {
	hook.Pieces = func(configure func(any) error) (any, error) {
		var exported untyped[P, Partial]
		err := configure(&exported.plugin)
		return &exported, err
	}
}

// An untyped takes partial results as JSON.
type untyped[P Aggregator[Partial], Partial any] struct{ plugin P }

func (u *untyped[P, Partial]) Check() (tributary.Needs, error) {
	// The method may have a pointer receiver although the others have none.
	for _, plugin := range []any{u.plugin, &u.plugin} {
		if checker, ok := plugin.(Checker); ok {
			return checker.CheckPieces()
		}
	}
	return tributary.Fields(), nil
}

func (u *untyped[P, Partial]) Summarize(piece tributary.Input) (any, error) {
	partial, err := u.plugin.Summarize(piece)
	return &partial, err
}

func (u *untyped[P, Partial]) Merge(texts []tributary.JSON) (_ any, err error) {
	partials := make([]Partial, len(texts))
	for at, text := range texts {
		if partials[at], err = decode[Partial](text); err != nil {
			return nil, err
		}
	}
	partial, err := u.plugin.Merge(partials)
	return &partial, err
}

func (u *untyped[P, Partial]) Finish(input tributary.Input, text tributary.JSON) (tributary.Output, error) {
	partial, err := decode[Partial](text)
	if err != nil {
		return tributary.Output{}, err
	}
	return u.plugin.Finish(input, partial)
}

func decode[Partial any](text tributary.JSON) (partial Partial, err error) {
	if err := text.Decode(&partial); err != nil {
		return partial, fmt.Errorf("the partial result cannot be read back: %w", err)
	}
	return partial, nil
}
