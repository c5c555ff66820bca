// Package hook hands values from the SDK's other packages to package tributary, which they import.
package hook

// Pieces builds a value that implements tributary's interface inPieces. It calls configure with a
// pointer to the plugin's type.
var Pieces = func(configure func(plugin any) error) (any, error) {
	panic("no init function called pieces.Export")
}

// Host implements tributary's interface fakeHost during a test, and is otherwise nil.
var Host any
