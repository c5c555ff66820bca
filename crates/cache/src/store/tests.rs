//! The store under races between events and responses.
