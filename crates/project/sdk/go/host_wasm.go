package tributary

import (
	"errors"
	"unsafe"

	"tributary.dev/tributary/internal/hook"
)

// Where an import leaves its result: a variant whose cases hold a span at most.
var reply struct {
	tag     uint8
	payload span
}

//go:wasmimport tributary:plugin/log@1.1.0 write
func importWrite(level, message, messageLength uint32)

func writeLog(level Level, message string) {
	text := lowerText(message)
	importWrite(uint32(level), text.address, text.length)
}

//go:wasmimport tributary:plugin/cache@1.1.0 read
func importRead(
	source, sourceLength,
	hasCluster, cluster, clusterLength,
	hasNamespace, namespace, namespaceLength,
	hasName, name, nameLength,
	hasLabels, labels, labelsLength uint32,
	reply unsafe.Pointer,
)

func readCache(source string, filter Filter) ([]Group, error) {
	from, cluster, namespace := lowerText(source), lowerText(filter.Cluster), lowerText(filter.Namespace)
	name, labels := lowerText(filter.Name), lowerText(filter.Labels)
	if filter.Name == hook.EmptyName {
		name.length = 0
	}
	withoutCollector(func() {
		importRead(
			from.address, from.length,
			flag(cluster.length > 0), cluster.address, cluster.length,
			flag(namespace.length > 0), namespace.address, namespace.length,
			flag(filter.Name != ""), name.address, name.length,
			flag(labels.length > 0), labels.address, labels.length,
			unsafe.Pointer(&reply),
		)
	})
	if reply.tag != 0 {
		return nil, errors.New(reply.payload.text())
	}
	return liftGroups(reply.payload), nil
}

//go:wasmimport tributary:plugin/prometheus@1.1.0 query
func importQuery(endpoint, endpointLength, expression, expressionLength uint32, reply unsafe.Pointer)

func queryPrometheus(endpoint, expression string) (JSON, error) {
	const pending, ready = 0, 1
	to, query := lowerText(endpoint), lowerText(expression)
	withoutCollector(func() {
		importQuery(to.address, to.length, query.address, query.length, unsafe.Pointer(&reply))
	})
	switch reply.tag {
	case pending:
		return nil, nil
	case ready:
		return reply.payload.json(), nil
	default:
		return nil, errors.New(reply.payload.text())
	}
}
