//! `cargo xtask test`: the quick checks first, then the tests.

use std::io::{self, BufRead, BufReader};
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use tributary_testkit::cargo;
use tributary_testkit::tools::{LANGUAGES, Toolchain};
use tributary_testkit::tools::{Servers, WasmToolchain, find_or_install_prometheus, kubectl};

use crate::{generate, lint, packaging, workspace};

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

/// The test target in `tests/e2e`.
const E2E: &str = "e2e";

/// The end-to-end tests spend most of their time waiting, so at least this many run at once.
const MIN_E2E_THREADS: usize = 8;

/// This many simulated schedules find an obvious bug within a few seconds.
const QUICK_SCHEDULES: &str = "200";

#[derive(Args)]
pub(crate) struct Options {
    /// Run only rustfmt, the unit tests, a short simulation, and the tests of `eval` and the docs.
    #[arg(long)]
    quick: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let start = Instant::now();
    let what = if options.quick {
        quick()?;
        "the quick tests"
    } else {
        check()?;
        test()?;
        "everything"
    };
    eprintln!("==> {what} passed in {} s", start.elapsed().as_secs());
    Ok(())
}

/// Runs the tests that need no API server and no other language's tools.
fn quick() -> Result<()> {
    step("rustfmt", rustfmt)?;
    step("unit tests", || {
        let mut tests = cargo_test(&["--lib", "--bins"]);
        cargo::run(tests.env("TRIBUTARY_SCHEDULES", QUICK_SCHEDULES))
    })?;
    step("tests of eval and the docs", || {
        cargo::run(&mut cargo_test(&["--test", E2E, "--", "eval::", "docs::"]))
    })
}

/// Runs the checks that take only seconds once their builds are cached.
fn check() -> Result<()> {
    let wasm = step("tools", || {
        Servers::find_or_install()?;
        kubectl()?;
        find_or_install_prometheus()?;
        LANGUAGES.iter().try_for_each(|language| Toolchain::find_or_install(language).map(drop))?;
        WasmToolchain::find_or_install()
    })?;
    // Each check uses one core once the builds are cached.
    let without_builds = thread::spawn(|| {
        step("rustfmt", rustfmt)?;
        step("licences and duplicate dependencies", packaging::check_dependencies)?;
        step("the chart, the workflows and their scripts", packaging::lint)
    });
    let with_builds = check_builds(&wasm);
    without_builds.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(with_builds)
}

fn check_builds(wasm: &WasmToolchain) -> Result<()> {
    step("clippy", || {
        let mut clippy = cargo::command("clippy");
        cargo::run(clippy.args(["--locked", "--workspace", "--all-targets"]).args(DENY_WARNINGS))
    })?;
    step("clippy for wasm", || {
        let mut clippy = wasm.cargo("clippy");
        clippy.args(["--package", "tributary-sdk"]);
        for guest in workspace::guests()? {
            clippy.args(["--package", &guest]);
        }
        cargo::run(clippy.args(DENY_WARNINGS))
    })?;
    step("the fuzz targets' rustfmt and clippy", || {
        let manifest = ["--manifest-path", "fuzz/Cargo.toml"];
        cargo::run(cargo::command("fmt").args(manifest).arg("--check"))?;
        let mut clippy = cargo::command("clippy");
        cargo::run(
            clippy.args(manifest).args(["--locked", "--no-default-features"]).args(DENY_WARNINGS),
        )
    })?;
    step("generated files", || generate::run(&generate::Options::CHECK_ALL))
}

/// Runs every test and the languages' linters, and reports all of the steps that failed. The other
/// steps use the CPU time that the end-to-end tests leave idle.
fn test() -> Result<()> {
    step("building the tests", || cargo::run(&mut cargo_test(&["--no-run"])))?;
    let mut other_tests = cargo_test(&["--lib", "--bins"]);
    for target in workspace::test_targets()?.iter().filter(|target| *target != E2E) {
        other_tests.args(["--test", target]);
    }

    let threads = thread::available_parallelism()?.get().max(MIN_E2E_THREADS).to_string();
    let finish_e2e = start(cargo_test(&["--test", E2E, "--", "--test-threads", &threads]))?;
    let outcomes = [
        step("unit and integration tests", || cargo::run(&mut other_tests)),
        step("doctests", doctests),
        step("every language's linters", lint::run),
        step("the rest of the end-to-end tests", finish_e2e),
    ];
    let failures: Vec<_> =
        outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}

/// Starts a command in the background, and returns a function that prints its output and waits for
/// it. The output is held until then, so that it does not mix with that of other steps.
fn start(mut command: Command) -> Result<impl FnOnce() -> Result<()>> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(reader)
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    Ok(move || {
        for line in lines {
            println!("{}", String::from_utf8_lossy(&line));
        }
        let status = child.wait()?;
        ensure!(status.success(), "cargo failed ({status})");
        Ok(())
    })
}

/// Most of their time goes to linking, and most of that to symbols.
fn doctests() -> Result<()> {
    cargo::run(cargo_test(&["--doc"]).env("RUSTDOCFLAGS", "-Cstrip=symbols"))
}

fn rustfmt() -> Result<()> {
    cargo::run(cargo::command("fmt").args(["--all", "--check"]))
}

/// Every step selects the whole workspace, so that cargo resolves the same features for all of them.
fn cargo_test(args: &[&str]) -> Command {
    let mut test = cargo::command("test");
    test.args(["--locked", "--workspace", "--no-fail-fast"]).args(args);
    test
}

fn step<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    eprintln!("==> {name}");
    let start = Instant::now();
    let outcome = work().with_context(|| name.to_owned());
    eprintln!("    {name}: {:.1} s", start.elapsed().as_secs_f64());
    outcome
}
