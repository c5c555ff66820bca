//! The `tributary` command, which parses flags, calls the runtime and prints.
//!
//! [`serve`] hands a cluster to the operator, and [`status`] computes a Rollup without one. `eval`,
//! `explain` and `plugin test` run the operator's own reconcile without writing anything, and their
//! data moves through the same four steps:
//!
//! 1. Objects are read as documents, from files or from a [`cluster`].
//! 2. The [`definitions`] among them are validated, and the [`loader`] compiles their plugins, which
//!    gives a plan for each Aggregation and Controller.
//! 3. Each watch of a plan is filled once by `View::snapshot`, from an API server or from an
//!    [`offline`] cluster in memory.
//! 4. `tributary_runtime::dry_run` reconciles a parent, with answers from [`prometheus`], and returns
//!    the patches that the operator would send. The command applies them to a copy and prints it.
//!
//! Results go to standard output, and everything else goes to standard error.

mod block_on;
mod children;
mod cluster;
mod console;
mod crash;
mod definitions;
mod deserialize;
mod documents;
mod error;
mod eval;
mod explain;
mod health_rules;
mod hooks;
mod import;
mod loader;
mod offline;
mod plugin;
mod prometheus;
mod rbac;
mod registry;
mod rollups;
mod sandbox;
mod secrets;
mod serve;
mod status;
mod time;
mod uninstall;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use tributary_manifests::yaml;

/// Keeps a parent's status true to its children, and can write those too, through WebAssembly plugins.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
enum Command {
    /// Show whether an application is healthy and why not, or wait until it is
    Status(status::Args),
    /// Run the operator
    Serve(serve::Args),
    /// Compute statuses and children from files, or preview them on a cluster
    Eval(eval::Args),
    /// Show why a parent or a Rollup has its status and its children
    Explain(explain::Args),
    /// Write, test and ship plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Print HealthRules for another tool's health checks
    #[command(subcommand)]
    Import(import::Command),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  tributary crds | kubectl apply -f -")]
    Crds,
    /// Print the roles that Aggregations, Controllers and Rollups need
    Rbac(rbac::Args),
    /// Clean up the statuses, finalizers and roles that a stopped operator has left
    Uninstall(uninstall::Args),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example:\n  source <(tributary completions bash)")]
    Completions { shell: clap_complete::Shell },
}

const EXIT_CODES: &str =
    "Exit codes: 0 on success, 1 when a plugin or a request failed, 2 for bad usage or input.";

fn main() -> ExitCode {
    let outcome = match parse() {
        Command::Status(args) => return status::run(&args),
        Command::Serve(args) => serve::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Plugin(command) => plugin::run(command),
        Command::Import(command) => import::run(command),
        Command::Crds => crds(),
        Command::Rbac(args) => rbac::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Completions { shell } => completions(shell),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    console::say!("error: {error:#}");
    error::exit_code(&error)
}

/// kubectl runs the program `kubectl-tributary` for `kubectl tributary`. Under that name, the help
/// shows the commands as they are then typed.
fn parse() -> Command {
    let program = std::env::args_os().next().unwrap_or_default();
    let mut command = Command::command();
    if Path::new(&program).file_stem().is_some_and(|name| name == "kubectl-tributary") {
        command = with_kubectl_examples(command).bin_name("kubectl tributary");
    }
    Command::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

fn with_kubectl_examples(mut command: clap::Command) -> clap::Command {
    if let Some(examples) = command.get_after_help().map(ToString::to_string) {
        command = command.after_help(examples.replace(" tributary ", " kubectl tributary "));
    }
    command.mut_subcommands(with_kubectl_examples)
}

fn crds() -> anyhow::Result<()> {
    let crds =
        tributary_api::crds().iter().map(serde_json::to_value).collect::<Result<Vec<_>, _>>()?;
    console::print(&yaml::documents(&crds)?)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // The generator panics on a closed pipe, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "tributary", &mut script);
    console::print(&String::from_utf8(script)?)
}
