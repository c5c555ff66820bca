//! The real store, queue, engine and writer against a model of the server.
