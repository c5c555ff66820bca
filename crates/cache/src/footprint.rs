//! Estimates what values take in memory, beyond their own bytes.

/// What the allocator takes for a block. glibc adds a word, rounds up to 16 and gives at least 32.
pub(crate) fn allocation(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { (bytes + 8).next_multiple_of(16).max(32) }
}

/// One place in a hash table, which has a control byte for each and is between 7/16 and 7/8 full.
pub(crate) fn in_hash_table<T>() -> usize {
    (size_of::<T>() + 1) * 7 / 4
}

/// One place in a B-tree, whose nodes are between half full and full.
pub(crate) fn in_b_tree<T>() -> usize {
    size_of::<T>() * 3 / 2
}

/// An interned value with its reference count, and its place in the table of such values.
pub(crate) fn interned<T>() -> usize {
    allocation(size_of::<usize>() + size_of::<T>()) + in_hash_table::<usize>()
}
