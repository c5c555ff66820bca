package tributary

// The component model's canonical ABI, for the few types that the contract uses. It is written out
// because generated bindings need a module from the network, and the contract's types never change.

import (
	"runtime/debug"
	"strings"
	"unsafe"
)

var (
	// The WASI adapter takes two pages while the runtime is starting and has no heap.
	early     [3 << 16]byte
	earlyUsed uint32
	hasHeap   bool
	// What the host has an address of. It lives as long as the instance, which is one call.
	kept []unsafe.Pointer
)

// The collector reads the clock, and an instance that calls the host from cabi_realloc traps. So
// the collector is off whenever the host may allocate: until an export starts, and during imports.
func init() {
	debug.SetGCPercent(-1)
	hasHeap = true
}

func withoutCollector(call func()) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	call()
}

//go:wasmexport cabi_realloc
func realloc(old, oldSize, align, size uint32) uint32 {
	var address uint32
	if hasHeap {
		address = keep(unsafe.Pointer(unsafe.SliceData(make([]byte, size+align))))
	} else {
		address = uint32(uintptr(unsafe.Pointer(&early[earlyUsed])))
		earlyUsed += size + align
		_ = early[earlyUsed]
	}
	address = (address + align - 1) &^ (align - 1)
	copy(elements[byte](span{address, size}), elements[byte](span{old, oldSize}))
	return address
}

func keep(pointer unsafe.Pointer) uint32 {
	kept = append(kept, pointer)
	return uint32(uintptr(pointer))
}

// A span is a string or a list.
type span struct{ address, length uint32 }

func elements[T any](list span) []T {
	if list.length == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Add(nil, list.address)), list.length)
}

func (s span) json() JSON { return elements[byte](s) }

func (s span) text() string { return string(elements[byte](s)) }

func lowerList[T any](list []T) span {
	if len(list) == 0 {
		return span{}
	}
	return span{keep(unsafe.Pointer(&list[0])), uint32(len(list))}
}

// The host traps on a string that is not UTF-8.
func lowerText(text string) span { return lowerList([]byte(strings.ToValidUTF8(text, "\uFFFD"))) }

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

type wireGroup struct {
	source, cluster, clusterLabels span
	freshness                      uint8
	objects, missing               span
}

func liftGroups(list span) []Group {
	groups := make([]Group, 0, list.length)
	for _, wire := range elements[wireGroup](list) {
		group := Group{
			Source:        wire.source.text(),
			Cluster:       wire.cluster.text(),
			ClusterLabels: map[string]string{},
			Freshness:     [...]Freshness{Current, Stale, Unknown, Absent}[wire.freshness],
			Objects:       wire.objects.json(),
			Missing:       []string{},
		}
		for _, label := range elements[[2]span](wire.clusterLabels) {
			group.ClusterLabels[label[0].text()] = label[1].text()
		}
		for _, key := range elements[span](wire.missing) {
			group.Missing = append(group.Missing, key.text())
		}
		groups = append(groups, group)
	}
	return groups
}
