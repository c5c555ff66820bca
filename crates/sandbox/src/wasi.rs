//! A WASI 0.2 that links and grants nothing, so that the same input gives the same output.
//!
//! There are no files, sockets, arguments or variables. The clocks stand still, randomness has a
//! fixed seed, and the standard streams lead to the call's log.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use tokio::io::AsyncWrite;
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::bindings::clocks::monotonic_clock;
use wasmtime_wasi::p2::{DynPollable, OutputStream, Pollable, StreamResult, subscribe};
use wasmtime_wasi::{HostWallClock, WasiCtx, WasiCtxView, WasiView};

use crate::host::Host;
use crate::log::{Log, Stream};

/// Bounds on what a guest can make the host allocate, outside its own memory.
const MAX_RESOURCES: usize = 1024;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
const MAX_WRITE: usize = 64 << 10;

pub(crate) struct Wasi {
    ctx: WasiCtx,
    table: ResourceTable,
}

pub(crate) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The stock timers would put the host's thread to sleep, where no deadline reaches it.
    linker.allow_shadowing(true);
    monotonic_clock::add_to_linker::<_, HasSelf<_>>(linker, |host| host)?;
    linker.allow_shadowing(false);
    Ok(())
}

impl Wasi {
    fn new(now: Duration, log: &Log) -> Self {
        let ctx = WasiCtx::builder()
            .stdout(LogStream(log.clone(), Stream::Stdout))
            .stderr(LogStream(log.clone(), Stream::Stderr))
            .wall_clock(StoppedClock(now))
            .secure_random(Xoshiro256PlusPlus::seed_from_u64(1))
            .insecure_random(Xoshiro256PlusPlus::seed_from_u64(2))
            .insecure_random_seed(3)
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_RESOURCES);
        Self { ctx, table }
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| Box::new(Wasi::new(self.now, &self.log)));
        WasiCtxView { ctx: &mut wasi.ctx, table: &mut wasi.table }
    }
}

struct StoppedClock(Duration);

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        self.0
    }
}

/// Every sleep ends at once. A guest that then waits for the clock to move meets its deadline.
impl monotonic_clock::Host for Host {
    fn now(&mut self) -> Result<u64> {
        // Not zero, which Go's runtime takes for a broken clock.
        Ok(1)
    }

    fn resolution(&mut self) -> Result<u64> {
        Ok(1)
    }

    fn subscribe_instant(&mut self, _: u64) -> Result<Resource<DynPollable>> {
        self.subscribe_duration(0)
    }

    fn subscribe_duration(&mut self, _: u64) -> Result<Resource<DynPollable>> {
        let table = self.ctx().table;
        let elapsed = table.push(Elapsed)?;
        subscribe(table, elapsed)
    }
}

struct Elapsed;

#[async_trait]
impl Pollable for Elapsed {
    async fn ready(&mut self) {}
}

#[derive(Clone)]
struct LogStream(Log, Stream);

impl IsTerminal for LogStream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for LogStream {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for LogStream {
    async fn ready(&mut self) {}
}

impl OutputStream for LogStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.write_stream(self.1, &bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE)
    }
}

impl AsyncWrite for LogStream {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context,
        bytes: &[u8],
    ) -> Poll<std::io::Result<usize>> {
        self.0.write_stream(self.1, bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<std::io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
