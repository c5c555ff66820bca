apiVersion: v2
name: tributary
description: A Kubernetes operator that keeps a parent's status true to its children
type: application
# `cargo xtask generate` copies both from the workspace.
version: 0.1.0
appVersion: 0.1.0
keywords: [operator, status, webassembly]
