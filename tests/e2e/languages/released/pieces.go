package main

import "unsafe"

//go:wasmimport tributary:plugin/log@1.0.0 write
func writeLog(level uint32, message unsafe.Pointer, length uint32)

func (config) Summarize() {}
func (config) Merge()     {}
func (config) Finish()    {}

func oldLog() {
	message := []byte("by its old name")
	writeLog(1, unsafe.Pointer(&message[0]), uint32(len(message)))
}
