//! Pushes and pulls Tributary plugins as OCI artifacts.
