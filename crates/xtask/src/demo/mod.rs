//! `cargo xtask demo`: starts a control plane, shows [`status`] on it, starts an operator, runs the
//! [`scenario`], and cleans up.
//!
//! There is no signal handler. However this process ends, even by Ctrl-C, the kit's watchdogs stop
//! the servers and remove their folders. For that reason `--keep` runs the demo in a background
//! process that stays alive, and killing that process cleans up.

mod scenario;
mod status;

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::{env, thread};

use anyhow::{Result, anyhow, bail};
use clap::Args;
use tributary_testkit::tools::Servers;
use tributary_testkit::{ControlPlane, Operator};

use crate::workspace;

/// The start of the last line that the background process prints.
const STOP_HINT: &str = "To stop it and remove its files:";

#[derive(Args)]
pub(crate) struct Options {
    /// Leave the control plane and the operator running, and print how to reach them.
    #[arg(long)]
    keep: bool,
    /// Be the background process of `--keep`, with this `tributary` binary.
    #[arg(long, hide = true)]
    stay_with: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let servers = Servers::find_or_install()?;
    // Unlike `println!`, `writeln!` returns an error when the reader has gone, so the demo then
    // ends and cleans up.
    let out = &mut io::stdout();
    if let Some(binary) = &options.stay_with {
        let (operator, plane) = start_and_run(&servers, binary, out)?;
        writeln!(out, "Everything is still running. Try:\n")?;
        writeln!(out, "  export KUBECONFIG={}", plane.kubeconfig().display())?;
        writeln!(out, "  kubectl get rollups,apps,deployments")?;
        writeln!(out, "  kubectl scale deployment checkout --replicas 5")?;
        writeln!(out, "  {} status rollup/shop", binary.display())?;
        writeln!(out, "  tail {}\n", operator.log_path().display())?;
        writeln!(out, "{STOP_HINT} kill {}", process::id())?;
        loop {
            thread::park();
        }
    }

    let binary = workspace::tributary()?;
    if options.keep {
        return run_in_background(&binary, out);
    }
    drop(start_and_run(&servers, &binary, out)?);
    writeln!(out, "Cleaned up. `cargo xtask demo --keep` leaves it running, for kubectl.")?;
    Ok(())
}

fn start_and_run(
    servers: &Servers,
    binary: &Path,
    out: &mut impl Write,
) -> Result<(Operator, ControlPlane)> {
    writeln!(out, "Starting a throwaway etcd and kube-apiserver on loopback.")?;
    let plane = ControlPlane::start_with(servers)?;
    scenario::deploy(plane.client(), out)?;
    status::run(binary, &plane, out)?;
    writeln!(out, "Installing the CRDs and starting `tributary serve`.")?;
    Operator::install_crds(binary, plane.client())?;
    let operator = Operator::command(binary, &plane.kubeconfig(), "default").start()?;
    scenario::run(plane.client(), out)
        .map_err(|error| anyhow!("{error:#}\nThe operator's log ends:\n{}", operator.log_tail()))?;
    Ok((operator, plane))
}

/// Starts the background process and relays its output. It inherits none of this process's streams,
/// so a pipe from this command closes when the command ends.
fn run_in_background(binary: &Path, out: &mut impl Write) -> Result<()> {
    let (reader, writer) = io::pipe()?;
    let mut background = Command::new(env::current_exe()?)
        .args(["demo", "--stay-with"])
        .arg(binary)
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0)
        .spawn()?;
    for line in BufReader::new(reader).lines() {
        let line = line?;
        writeln!(out, "{line}")?;
        if line.starts_with(STOP_HINT) {
            return Ok(());
        }
    }
    bail!("the demo failed ({})", background.wait()?)
}
