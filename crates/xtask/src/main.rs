//! `cargo xtask`: the commands of this checkout.
//!
//! Each command gets its tools through the test kit, and asks cargo to build what it needs. CI runs
//! `test` and nothing else, so a local pass means the same as a pass in CI.

mod bench;
mod compat;
mod compiles;
mod components;
mod demo;
mod generate;
mod generated_files;
mod languages;
mod lint;
mod packaging;
mod simulate;
mod soak;
mod test;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

/// Tributary's development commands.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Watch a parent's status follow its children, on a throwaway control plane.
    Demo(demo::Options),
    /// Run every check and every test, as CI does.
    Test(test::Options),
    /// Lint the templates, the SDKs and the conformance plugins of every language.
    Lint,
    /// Check the guarantees under many seeded schedules of changes and faults.
    Simulate(simulate::Options),
    /// Run Argo CD's, Karmada's and kstatus's test cases, and Metacontroller's example hooks.
    Compat(compat::Options),
    /// Bring the generated files up to date.
    Generate(generate::Options),
    /// Measure the operator beside kube-controller-manager and a hand-written controller.
    Bench(bench::Options),
    /// Run the operator under constant change and random faults, and check every status.
    Soak(soak::Options),
    /// Measure the operator's memory while it lists many large objects.
    Relist(soak::relist::Options),
    /// Measure how long a standby takes to replace its leader.
    Takeover(soak::takeover::Options),
    /// Measure a plugin's size, build time, compile time and call time in each language.
    Languages(languages::Options),
    /// Measure the operator's memory while it starts many large plugins.
    Compiles(compiles::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo(options) => demo::run(&options),
        Task::Test(options) => test::run(&options),
        Task::Lint => lint::run(),
        Task::Simulate(options) => simulate::run(&options),
        Task::Compat(options) => compat::run(&options),
        Task::Generate(options) => generate::run(&options),
        Task::Bench(options) => bench::run(&options),
        Task::Soak(options) => soak::run(&options),
        Task::Relist(options) => soak::relist::run(&options),
        Task::Takeover(options) => soak::takeover::run(&options),
        Task::Languages(options) => languages::run(&options),
        Task::Compiles(options) => compiles::run(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
