version: 1
name: only the Pool's own running Pods count
parent: {apiVersion: demo.tributary.dev/v1, kind: Pool, metadata: {name: web}}
objects:
  - {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {pool: web}}, status: {phase: Running}}
  - {apiVersion: v1, kind: Pod, metadata: {name: b, labels: {pool: web}}, status: {phase: Pending}}
  - {apiVersion: v1, kind: Pod, metadata: {name: c, labels: {pool: web}}}
  - {apiVersion: v1, kind: Pod, metadata: {name: d, labels: {pool: db}}, status: {phase: Running}}
expect:
  status: {running: 1, enough: false}
---
version: 1
name: a negative minimum is rejected
config: {minimum: -1}
parent: {apiVersion: demo.tributary.dev/v1, kind: Pool, metadata: {name: web}}
expect:
  error: minimum
