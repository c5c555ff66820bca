//! A plugin for the sandbox's tests, written straight on the bindings, that calls WASI.
//!
//! Both exports take the configuration `{"try": NAME}`, make that attempt, and return what came of
//! it as `{"result": ...}`. Outside WebAssembly the crate is empty.

#![cfg(target_arch = "wasm32")]

use serde_json::{Value, json};

use crate::bindings::exports::tributary::plugin::{aggregate, transform};
use crate::bindings::tributary::plugin::types::{Needs, Subject};
use crate::bindings::wasi::cli::{environment, exit, stderr, stdout};
use crate::bindings::wasi::clocks::{monotonic_clock, wall_clock};
use crate::bindings::wasi::filesystem::preopens;
use crate::bindings::wasi::random::{insecure_seed, random};
use crate::bindings::wasi::sockets::{network::IpAddressFamily, tcp_create_socket};

#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({
        path: ["../../../wit", "wit"],
        world: "tributary:test-wasi/guest",
        generate_all,
    });

    use super::Guest;
    export!(Guest);
}

const HOUR_IN_NANOS: u64 = 3_600_000_000_000;

struct Guest;

impl aggregate::Guest for Guest {
    fn check(_: String, _: Subject) -> Result<Needs, String> {
        Ok(Needs { fields: None })
    }

    fn apply(input: aggregate::Input) -> Result<aggregate::Output, String> {
        Ok(aggregate::Output { status: Some(attempt(&input.config)?), requeue_after_ms: None })
    }
}

impl transform::Guest for Guest {
    fn check(_: String, _: Subject) -> Result<Needs, String> {
        Ok(Needs { fields: None })
    }

    fn apply(_: String, config: String) -> Result<Option<String>, String> {
        attempt(&config).map(Some)
    }
}

fn attempt(config: &str) -> Result<String, String> {
    let config: Value = serde_json::from_str(config).map_err(|error| error.to_string())?;
    let result = match config["try"].as_str().unwrap_or_default() {
        "clock" => json!({"wall": wall_clock::now().seconds, "monotonic": monotonic_clock::now()}),
        "random" => {
            json!({"bytes": random::get_random_bytes(16), "seed": insecure_seed::insecure_seed()})
        }
        "environment" => json!({
            "variables": environment::get_environment(),
            "arguments": environment::get_arguments(),
        }),
        "preopens" => json!(preopens::get_directories().len()),
        "socket" => match tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4) {
            Ok(_) => json!("ok"),
            Err(error) => json!(error.name()),
        },
        "stdout" => {
            let out = stdout::get_stdout().blocking_write_and_flush(b"to stdout\n");
            let err = stderr::get_stderr().blocking_write_and_flush(b"to stderr\n");
            json!(if out.is_ok() && err.is_ok() { "ok" } else { "refused" })
        }
        "stdout-forever" => {
            let stream = stdout::get_stdout();
            loop {
                // A refusal is no reason to stop: only the host's limits may end this.
                let _ = stream.blocking_write_and_flush(b"to stdout, for ever\n");
            }
        }
        "sleep" => {
            monotonic_clock::subscribe_duration(HOUR_IN_NANOS).block();
            json!("awake")
        }
        "sleep-until" => {
            let deadline = monotonic_clock::now().saturating_add(HOUR_IN_NANOS);
            while monotonic_clock::now() < deadline {
                monotonic_clock::subscribe_instant(deadline).block();
            }
            json!("awake")
        }
        "random-flood" => json!(random::get_random_bytes(4 << 30).len()),
        "resources" => loop {
            std::mem::forget(monotonic_clock::subscribe_duration(HOUR_IN_NANOS));
        },
        "exit" => {
            exit::exit(Ok(()));
            json!("still running")
        }
        "garbage" => return Ok("this is not JSON".into()),
        other => return Err(format!("there is nothing to try called {other:?}")),
    };
    Ok(json!({"result": result}).to_string())
}
