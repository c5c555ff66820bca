// Package hook hands values from the SDK's other packages to package tributary, which they import.
package hook

// Pieces builds a value that implements tributary's interface inPieces. It calls configure with a
// pointer to the plugin's type.
var Pieces = func(configure func(plugin any) error) (any, error) {
	panic("no init function called pieces.Export")
}

// Reconciler is like Pieces, for tributary's interface reconciler.
var Reconciler = func(configure func(plugin any) error) (any, error) {
	panic("no init function called reconcile.Export")
}

// Children is what a reconciler's output has beyond an aggregator's.
type Children struct {
	Wanted    []Wanted
	Held      []Held
	Finalized bool
}

// A Wanted is a reconcile.Child.
type Wanted struct {
	Object any
	Reason string
}

// A Held is a reconcile.Held.
type Held struct{ APIVersion, Kind, Namespace, Name, Reason string }

// EmptyName is the Name of a tributary.Filter that asks for the empty name, and so for no object.
// An empty Name would ask for all of them.
const EmptyName = "\x00"

// Host implements tributary's interface fakeHost during a test, and is otherwise nil.
var Host any
