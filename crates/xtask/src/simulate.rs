//! `cargo xtask simulate`: the operator's simulation, optimised and for many more schedules.

use anyhow::Result;
use clap::{Args, ValueEnum};
use tributary_testkit::cargo;

/// Linked but never run here. Optimising them would take many minutes.
const IDLE: [&str; 7] = [
    "cranelift-codegen",
    "k8s-openapi",
    "kube-core",
    "wasmtime",
    "wasmtime-environ",
    "wasmtime-internal-cranelift",
    "wasmtime-wasi",
];

/// The schedules spend most of their time in these, which a release optimises for size.
const BUSY: [&str; 2] = ["tributary-reconcile", "tributary-runtime"];

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    Aggregation,
    Controller,
}

#[derive(Args)]
pub(crate) struct Options {
    /// The resource whose schedules are run.
    #[arg(value_enum, default_value_t = Subject::Aggregation)]
    subject: Subject,
    /// How many schedules to run.
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    schedules: u64,
    /// The first schedule's seed. The others count up from it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let mut test = cargo::command("test");
    test.args(["--locked", "--release", "--package", "tributary-runtime", "--lib"]);
    for (packages, level) in [(&IDLE[..], 0), (&BUSY[..], 3)] {
        for package in packages {
            test.args([
                "--config",
                &format!("profile.release.package.{package}.opt-level={level}"),
            ]);
        }
    }
    let name = match options.subject {
        Subject::Aggregation => "simulation::the_guarantees_hold_under_every_schedule",
        Subject::Controller => {
            "simulation::the_guarantees_of_a_controller_hold_under_every_schedule"
        }
    };
    test.args(["--", "--exact", name, "--nocapture"]);
    test.env("TRIBUTARY_SCHEDULES", options.schedules.to_string());
    test.env("TRIBUTARY_SEED", options.seed.to_string());
    cargo::run(&mut test)
}
