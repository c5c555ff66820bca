package tributary

// The exports of the interface reconcile. Package reconcile has its API.

import (
	"encoding/json"
	"fmt"

	"tributary.dev/tributary/internal/hook"
)

type reconciler interface {
	Check(Subject) (Needs, error)
	Apply(input Input, sources []Group, finalizing bool) (Output, hook.Children, error)
}

func loadReconciler(config JSON) (reconciler, error) {
	plugin, err := hook.Reconciler(config.decodeConfig)
	return plugin.(reconciler), err
}

//go:wasmexport tributary:plugin/reconcile@1.1.0#check
func exportReconcileCheck(config, configLength, hasSource, source, sourceLength, version, versionLength, kind, kindLength uint32) uint32 {
	subject := liftSubject(span{source, hasSource * sourceLength}, span{version, versionLength}, span{kind, kindLength})
	return enter(func() (option, error) { return check(loadReconciler, span{config, configLength}, subject) })
}

//go:wasmexport tributary:plugin/reconcile@1.1.0#apply
func exportReconcile(parent, parentLength, children, childrenLength, sources, sourcesLength, config, configLength, now, nowLength, finalizing uint32) uint32 {
	return enter(func() (wire wireReconciled, err error) {
		plugin, err := loadReconciler(span{config, configLength}.json())
		if err != nil {
			return wire, err
		}
		input, err := liftInput(span{parent, parentLength}, span{children, childrenLength}, span{now, nowLength})
		if err != nil {
			return wire, err
		}
		return lowerReconciled(plugin.Apply(input, liftGroups(span{sources, sourcesLength}), finalizing != 0))
	})
}

type wireReconciled struct {
	status                     option
	children, held             span
	finalized                  uint32
	hasRequeue, requeueAfterMs uint64
}

type wireWanted struct {
	object span
	reason option
}

type wireHeld struct {
	apiVersion, kind span
	namespace, name  option
	reason           span
}

func lowerReconciled(output Output, children hook.Children, err error) (wireReconciled, error) {
	common, err := lowerOutput(output, err)
	if err != nil {
		return wireReconciled{}, err
	}
	wanted := make([]wireWanted, len(children.Wanted))
	for at, child := range children.Wanted {
		text, err := json.Marshal(child.Object)
		if err != nil {
			return wireReconciled{}, fmt.Errorf("Children[%d] cannot be written as JSON: %w", at, err)
		}
		wanted[at] = wireWanted{lowerList(text), lowerOptional(child.Reason)}
	}
	held := make([]wireHeld, len(children.Held))
	for at, child := range children.Held {
		held[at] = wireHeld{
			apiVersion: lowerText(child.APIVersion),
			kind:       lowerText(child.Kind),
			namespace:  lowerOptional(child.Namespace),
			name:       lowerOptional(child.Name),
			reason:     lowerText(child.Reason),
		}
	}
	return wireReconciled{
		status:         common.status,
		children:       lowerList(wanted),
		held:           lowerList(held),
		finalized:      flag(children.Finalized),
		hasRequeue:     common.hasRequeue,
		requeueAfterMs: common.requeueAfterMs,
	}, nil
}

// An empty text is none.
func lowerOptional(text string) option { return option{flag(text != ""), lowerText(text)} }
