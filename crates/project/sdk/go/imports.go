package tributary

import "fmt"

// A Level is a log line's severity.
type Level uint32

// The levels.
const (
	Debug Level = iota
	Info
	Warn
	Error
)

// Logf writes a line to the operator's log.
func Logf(level Level, format string, args ...any) { writeLog(level, fmt.Sprintf(format, args...)) }

// A Filter narrows ReadCache by each of its fields that is not empty.
type Filter struct {
	Cluster   string
	Namespace string
	Name      string
	Labels    string // A label selector, such as "tier=web,env in (a,b)".
}

// ReadCache returns one group for each of a source's clusters, during Aggregate, Finish and
// Reconcile only. The host calls the plugin again when the answer changes. It fails for an undeclared
// source, a namespace that the parent may not see, or a malformed selector.
func ReadCache(source string, filter Filter) ([]Group, error) { return readCache(source, filter) }

// QueryPrometheus returns the data member of an instant query's response, during Aggregate, Finish
// and Reconcile only. It never blocks: with no data and no error the query is pending, and the host
// calls the plugin again when the answer is in.
func QueryPrometheus(endpoint, expression string) (JSON, error) {
	return queryPrometheus(endpoint, expression)
}
