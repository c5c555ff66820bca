//! Counts the work of searches, so that tests can check how it grows without timing it.

#[cfg(test)]
thread_local!(static STEPS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

/// Notes that a search has examined this many items, or words of a bitmap.
pub(super) fn add(_count: usize) {
    #[cfg(test)]
    STEPS.set(STEPS.get() + _count);
}

/// The steps on this thread since the last call.
#[cfg(test)]
pub(crate) fn take() -> usize {
    STEPS.take()
}
