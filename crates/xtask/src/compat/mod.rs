//! `cargo xtask compat`: other projects' own test cases, through the built-ins `lua` and `health`,
//! and [`metacontroller`]'s examples through the SDKs' adapters.
//!
//! [`argocd`], [`karmada`] and [`kstatus`] read a checkout's cases as that project's tests do. For
//! `lua`, an [`Evaluator`] runs each case through `tributary eval`, and so in the real sandbox, and
//! [`compare`] checks the answer. For `health`, [`verdicts`] runs the cases and [`health`] counts
//! how many agree. [`imported`] counts the same with Argo CD's scripts as HealthRules.

mod argocd;
mod case;
mod checkout;
mod compare;
mod evaluator;
mod health;
mod imported;
mod karmada;
mod kstatus;
mod metacontroller;
mod verdicts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};

use self::case::Case;
use self::evaluator::Evaluator;
use crate::workspace;

#[derive(Args)]
#[command(group = ArgGroup::new("checkouts").required(true).multiple(true))]
pub(crate) struct Options {
    /// A checkout of Argo CD.
    #[arg(long, value_name = "DIR", group = "checkouts")]
    #[arg(value_parser = |checkout: &str| folder(checkout, argocd::FOLDER))]
    argocd: Option<PathBuf>,
    /// A checkout of Karmada.
    #[arg(long, value_name = "DIR", group = "checkouts")]
    #[arg(value_parser = |checkout: &str| folder(checkout, karmada::FOLDER))]
    karmada: Option<PathBuf>,
    /// A checkout of cli-utils, which has kstatus.
    #[arg(long, value_name = "DIR", group = "checkouts")]
    #[arg(value_parser = |checkout: &str| folder(checkout, kstatus::FOLDER))]
    kstatus: Option<PathBuf>,
    /// A checkout of Metacontroller, whose example hooks are run on a real API server.
    #[arg(long, value_name = "DIR", group = "checkouts")]
    #[arg(value_parser = |checkout: &str| folder(checkout, metacontroller::FOLDER))]
    metacontroller: Option<PathBuf>,
    /// Run only this built-in. Default: both, and the imported rules.
    #[arg(long)]
    builtin: Option<Builtin>,
    /// Run only Argo CD's cases, with its scripts imported as HealthRules.
    #[arg(long, requires = "argocd", conflicts_with = "builtin")]
    imported: bool,
    /// Run only the cases with this in their names.
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// A `tributary` binary to use. Default: a debug build of this checkout.
    #[arg(long)]
    binary: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Builtin {
    Health,
    Lua,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let is_chosen = |name: &str| options.only.as_ref().is_none_or(|text| name.contains(text));
    let mut cases = options.argocd.as_deref().map_or(Ok(Vec::new()), argocd::cases)?;
    cases.extend(options.karmada.as_deref().map_or(Ok(Vec::new()), karmada::cases)?);
    cases.retain(|case| is_chosen(&case.name));
    let mut kstatus = options.kstatus.as_deref().map_or(Ok(Vec::new()), kstatus::fixtures)?;
    kstatus.retain(|fixture| is_chosen(&fixture.name));
    let has_cases = !cases.is_empty() || !kstatus.is_empty();
    ensure!(has_cases || options.metacontroller.is_some(), "there is no case to run");
    let binary = options.binary.clone().map_or_else(workspace::tributary, Ok)?;
    ensure!(binary.is_file(), "{} is not a file", binary.display());

    let mut outcomes = Vec::new();
    let runs = |builtin| !options.imported && options.builtin.is_none_or(|only| only == builtin);
    let argocd: Vec<_> = cases.iter().filter_map(health::Fixture::of_argocd).collect();
    if runs(Builtin::Lua) && !cases.is_empty() {
        outcomes.push(run_lua(&Evaluator::new(&binary)?, &cases));
    }
    if runs(Builtin::Health) && has_cases {
        outcomes.push(health::report_argocd(&binary, &argocd, options.only.is_none()));
        outcomes.push(health::report_kstatus(&binary, &kstatus));
    }
    if let (Some(folder), None, false) = (&options.argocd, options.builtin, argocd.is_empty()) {
        outcomes.push(imported::report(&binary, folder, &argocd, options.only.is_none()));
    }
    if let Some(folder) = &options.metacontroller {
        outcomes.push(metacontroller::report(&binary, folder, is_chosen));
    }
    outcomes.into_iter().collect()
}

fn run_lua(evaluator: &Evaluator, cases: &[Case]) -> Result<()> {
    eprintln!("Running {} cases.", cases.len());
    let misses = misses(evaluator, cases);

    let mut suites = BTreeMap::<_, (usize, usize)>::new();
    for (at, case) in cases.iter().enumerate() {
        let (passed, all) = suites.entry(case.operation.suite()).or_default();
        *all += 1;
        match misses.get(&at) {
            Some(cause) => println!("MISS {}\n    {}", case.name, cause.replace('\n', "\n    ")),
            None => *passed += 1,
        }
    }
    let total = ("Total", (cases.len() - misses.len(), cases.len()));
    for (suite, (passed, all)) in suites.into_iter().chain([total]) {
        println!("{suite}: {passed} of {all}");
    }
    ensure!(misses.is_empty(), "{} of {} cases missed", misses.len(), cases.len());
    Ok(())
}

/// Runs the cases on every core, and returns the cause of each miss by the case's index.
fn misses(evaluator: &Evaluator, cases: &[Case]) -> BTreeMap<usize, String> {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut misses = Vec::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(case) = cases.get(at) else { return misses };
            let verdict = evaluator.answer(case).and_then(|answer| compare::check(case, answer));
            misses.extend(verdict.err().map(|cause| (at, format!("{cause:#}"))));
        }
    };
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker panicked")).collect()
    })
}

fn folder(checkout: &str, below: &str) -> Result<PathBuf> {
    let folder = Path::new(checkout).join(below);
    ensure!(folder.is_dir(), "it has no folder {below}");
    Ok(folder)
}
