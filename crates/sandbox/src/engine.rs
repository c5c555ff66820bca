//! The settings of wasmtime: how code is compiled, and how instances are allocated.

use std::num::NonZeroUsize;

use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::limits::Limits;

/// The settings that the compiler and the engine which runs its code must share.
pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // The frames of a guest's panic handler would fill half of the default 20.
    config.wasm_backtrace_max_frames(NonZeroUsize::new(32));
    config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
    // Backtraces need neither, because they use frame pointers and show only function names.
    config.generate_address_map(false).native_unwind_info(cfg!(windows));
    config
}

/// Starts an engine with memory reserved for `calls` concurrent calls.
pub(crate) fn start(calls: u32) -> wasmtime::Result<Engine> {
    let pooling = InstanceAllocationStrategy::Pooling(pool(calls));
    Engine::new(config().allocation_strategy(pooling)).or_else(|error| {
        tracing::warn!("no address space for an instance pool, so calls are slower: {error:#}");
        Engine::new(&config())
    })
}

/// Sizes the pool so that every call can use the maximum, and no call can starve another.
fn pool(calls: u32) -> PoolingAllocationConfig {
    const CORE_INSTANCES: u32 = 128;
    const MEMORIES: u32 = 4;
    const TABLES: u32 = 16;
    /// An instance takes 32 bytes for each function in a table, and only as many as it needs.
    const INSTANCE_BYTES: usize = 64 << 20;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(calls)
        .max_component_instance_size(INSTANCE_BYTES)
        .max_core_instance_size(INSTANCE_BYTES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .total_core_instances(calls * CORE_INSTANCES)
        .max_memories_per_module(MEMORIES)
        .max_memories_per_component(MEMORIES)
        .total_memories(calls * MEMORIES)
        .max_memory_size(Limits::MAX.memory.try_into().unwrap_or(usize::MAX))
        .max_tables_per_module(TABLES)
        .max_tables_per_component(TABLES)
        .total_tables(calls * TABLES)
        .table_elements(100_000)
        .total_stacks(0)
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}
