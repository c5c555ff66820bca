package tributary

// The exports of the interface pieces. Package pieces has its API.

import (
	"encoding/json"
	"fmt"

	"tributary.dev/tributary/internal/hook"
)

type inPieces interface {
	Check() (Needs, error)
	Summarize(Input) (any, error)
	Merge([]JSON) (any, error)
	Finish(Input, JSON) (Output, error)
}

//go:wasmexport tributary:plugin/pieces@1.1.0#check
func exportPiecesCheck(config, configLength uint32) uint32 {
	return enterPieces(span{config, configLength}, func(plugin inPieces) (option, error) {
		return lowerNeeds(plugin.Check())
	})
}

//go:wasmexport tributary:plugin/pieces@1.1.0#summarize
func exportSummarize(parent, parentLength, groups, groupsLength, config, configLength, now, nowLength uint32) uint32 {
	return enterPieces(span{config, configLength}, func(plugin inPieces) (span, error) {
		piece, err := liftInput(span{parent, parentLength}, span{groups, groupsLength}, span{now, nowLength})
		if err != nil {
			return span{}, err
		}
		return lowerPartial(plugin.Summarize(piece))
	})
}

//go:wasmexport tributary:plugin/pieces@1.1.0#merge
func exportMerge(partials, partialsLength, config, configLength uint32) uint32 {
	return enterPieces(span{config, configLength}, func(plugin inPieces) (span, error) {
		var texts []JSON
		for _, partial := range elements[span](span{partials, partialsLength}) {
			texts = append(texts, partial.json())
		}
		return lowerPartial(plugin.Merge(texts))
	})
}

//go:wasmexport tributary:plugin/pieces@1.1.0#finish
func exportFinish(parent, parentLength, groups, groupsLength, config, configLength, now, nowLength, partial, partialLength uint32) uint32 {
	return enterPieces(span{config, configLength}, func(plugin inPieces) (wireOutput, error) {
		input, err := liftInput(span{parent, parentLength}, span{groups, groupsLength}, span{now, nowLength})
		if err != nil {
			return wireOutput{}, err
		}
		return lowerOutput(plugin.Finish(input, span{partial, partialLength}.json()))
	})
}

func enterPieces[T any](config span, call func(inPieces) (T, error)) uint32 {
	return enter(func() (result T, err error) {
		plugin, err := hook.Pieces(config.json().decodeConfig)
		if err != nil {
			return result, err
		}
		return call(plugin.(inPieces))
	})
}

func lowerPartial(partial any, err error) (span, error) {
	if err != nil {
		return span{}, err
	}
	text, err := json.Marshal(partial)
	if err != nil {
		return span{}, fmt.Errorf("the partial result cannot be written as JSON: %w", err)
	}
	return lowerList(text), nil
}
