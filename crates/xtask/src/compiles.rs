//! `cargo xtask compiles`: measures the operator's memory while it starts many large plugins.

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;
use tributary_testkit::tools::LANGUAGES;
use tributary_testkit::tools::Servers;
use tributary_testkit::{ControlPlane, Operator, Project, try_wait_for};

use crate::workspace;

const API_VERSION: &str = "tributary.dev/v1alpha1";
/// The chart's default.
const MEMORY_LIMIT: u64 = 1 << 30;

#[derive(Args)]
pub(crate) struct Options {
    /// How many Plugins there are.
    #[arg(long, default_value_t = 10)]
    plugins: u8,
    /// The language whose transform template they are built from.
    #[arg(long, default_value = "python", value_parser = LANGUAGES)]
    language: String,
    /// A `tributary` binary to use. Default: a release build of this checkout.
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = options.binary.clone().map_or_else(workspace::release_tributary, Ok)?;
    let scratch = tempfile::tempdir()?;
    let dir = scratch.path().join("measured");
    let project = Project::template(&binary, &dir, &options.language, "transform")?;
    let built = project.tributary()?.args(["plugin", "build"]).output()?;
    ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let component = fs::read(dir.join("plugin.wasm"))?;

    let plane = ControlPlane::start_with(&Servers::find_or_install()?)?;
    Operator::install_crds(&binary, plane.client())?;
    let names: Vec<_> = (0..options.plugins).map(|number| format!("plugin-{number}")).collect();
    for (name, number) in names.iter().zip(0..) {
        // A custom section with an empty name and one byte gives each copy another digest.
        fs::write(dir.join(name), [&component[..], &[0, 2, 0, number]].concat())?;
        plane.client().create(&json!({
            "apiVersion": API_VERSION,
            "kind": "Plugin",
            "metadata": {"name": name},
            "spec": {"source": {"file": name}},
        }))?;
    }

    for start in ["With an empty compile cache", "After a restart"] {
        let started = Instant::now();
        let operator = Operator::command(&binary, &plane.kubeconfig(), "default")
            .plugin_dir(&dir)
            .env("TRIBUTARY_CACHE_DIR", scratch.path().join("operator-cache"))
            // This is how many threads a pool that sizes itself would start on a large node.
            .env("RAYON_NUM_THREADS", "64")
            .start()?;
        for count in 1..=names.len() {
            try_wait_for("another Plugin to load", || {
                ensure!(operator.count_log_lines("loaded") >= count, "{}", operator.log_tail());
                Ok(())
            })?;
        }
        let (memory, elapsed) = (operator.memory()?, started.elapsed());
        let (peak, resident) = (memory.peak >> 20, memory.resident >> 20);
        println!("{start}: {elapsed:.0?}, a peak of {peak} MiB, and then {resident} MiB");
        ensure!(memory.peak < MEMORY_LIMIT, "they would not start within the chart's limit");
    }
    Ok(())
}
