//! Objects in, patch out.
