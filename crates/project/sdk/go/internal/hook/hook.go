// Package hook hands a plugin from package pieces to package tributary, which has the exports.
package hook

// Pieces builds a value that implements tributary's interface inPieces. It calls configure with a
// pointer to the plugin's type.
var Pieces = func(configure func(plugin any) error) (any, error) {
	panic("no init function called pieces.Export")
}
