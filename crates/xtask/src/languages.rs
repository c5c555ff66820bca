//! `cargo xtask languages`: what a plugin costs in each language.
//!
//! Everything is measured from outside, as differences between runs of `tributary` on the
//! transform template. An edit changes a value in the plugin and in its test case, and costs the
//! CPU time of `plugin build` and `plugin test`, with that of the toolchain's processes.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use tributary_testkit::Project;
use tributary_testkit::tools::LANGUAGES;

use crate::workspace;

/// The CPU time that an edit should take at most, with a quick build.
const EDIT_TARGET: Duration = Duration::from_secs(5);
const COLUMNS: [&str; 7] =
    ["Language", "Size", "Edit, quick (CPU)", "Under 5 s", "Edit, full (CPU)", "Compile", "Call"];

#[derive(Args)]
pub(crate) struct Options {
    /// The `tributary` binary. Default: a release build of this checkout.
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// How many calls a run makes.
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..))]
    calls: u32,
    /// Each time is the least of this many runs.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Default: every language.
    #[arg(value_parser = LANGUAGES)]
    languages: Vec<String>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = options.binary.clone().map_or_else(workspace::release_tributary, Ok)?;
    println!("| {} |\n|{}", COLUMNS.join(" | "), " --- |".repeat(COLUMNS.len()));
    let wanted = |language: &&str| {
        options.languages.is_empty() || options.languages.contains(&(*language).into())
    };
    for language in LANGUAGES.into_iter().filter(wanted) {
        let scratch = tempfile::tempdir()?;
        let dir = scratch.path().join("measured");
        let project = Project::template(&binary, &dir, language, "transform")?;
        println!("| `{language}` | {} |", measure(&project, options)?.join(" | "));
    }
    Ok(())
}

fn measure(project: &Project, options: &Options) -> Result<[String; 6]> {
    let dir = project.dir();
    let quick = edit_cost(project, &["plugin", "build", "--quick"], options.runs)?;
    // The other figures are those of the full build, which this leaves in place.
    let full = edit_cost(project, &["plugin", "build"], options.runs)?;
    let size = fs::metadata(dir.join("plugin.wasm"))?.len();

    // The two lists differ only in the label that the source selects, and so in the calls made.
    let manifest = fs::read_to_string(dir.join("manifest.yaml"))?;
    let selecting = "kind: Pod\n      selector: {matchLabels: {call: aye}}";
    fs::write(dir.join("manifest.yaml"), manifest.replace("kind: Pod", selecting))?;
    fs::write(dir.join("idle.json"), pods(options.calls, "nay").to_string())?;
    fs::write(dir.join("busy.json"), pods(options.calls, "aye").to_string())?;

    let least = |is_cached: bool, args: &[&str]| {
        (0..options.runs).try_fold(Duration::MAX, |least, run| {
            let cache = if is_cached { "cache".to_owned() } else { format!("empty-{run}") };
            anyhow::Ok(least.min(time(project, &cache, args)?))
        })
    };
    let inspect = ["plugin", "inspect", "plugin.wasm"];
    let compile = least(false, &inspect)?.saturating_sub(least(true, &inspect)?);
    let eval = |objects| ["eval", "-f", "manifest.yaml", "-f", objects];
    // Compiles the manifest's built-in plugin.
    time(project, "cache", &eval("idle.json"))?;
    let (busy, idle) = (least(true, &eval("busy.json"))?, least(true, &eval("idle.json"))?);
    let call = busy.saturating_sub(idle) / options.calls;
    Ok([
        if size < 1 << 20 {
            format!("{} KiB", size >> 10)
        } else {
            format!("{:.1} MiB", size as f64 / f64::from(1 << 20))
        },
        format!("{:.1} s", quick.as_secs_f64()),
        if quick < EDIT_TARGET { "yes" } else { "no" }.to_owned(),
        format!("{:.1} s", full.as_secs_f64()),
        format!("{:.2} s", compile.as_secs_f64()),
        format!("{} µs", call.as_micros()),
    ])
}

/// Runs `tributary`, with a compile cache of this name.
fn time(project: &Project, cache: &str, args: &[&str]) -> Result<Duration> {
    let mut command = project.tributary()?;
    command.args(args).env("TRIBUTARY_CACHE_DIR", project.dir().with_file_name(cache));
    let start = Instant::now();
    let output = command.output()?;
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{stdout}{stderr}");
    Ok(start.elapsed())
}

/// Returns the least CPU time from an edit to its passing test.
fn edit_cost(project: &Project, build: &[&str], runs: u32) -> Result<Duration> {
    let build_and_test = || {
        let before = children_cpu_time()?;
        time(project, "cache", build)?;
        time(project, "cache", &["plugin", "test"])?;
        anyhow::Ok(children_cpu_time()? - before)
    };
    // The first round fills the toolchain's caches, and compiles the manifest's built-in plugin.
    build_and_test()?;
    (0..runs).try_fold(Duration::MAX, |least, _| {
        edit(project)?;
        Ok(least.min(build_and_test()?))
    })
}

/// Changes the phase that the plugin writes and its case expects. The new phase is random, so that
/// no cache has the result of an earlier run.
fn edit(project: &Project) -> Result<()> {
    let dir = project.dir();
    let files = dir.read_dir()?.flatten().map(|entry| entry.path());
    let mut files = files.filter(|path| path.file_stem().is_some_and(|stem| stem == "transform"));
    let source = files.next().unwrap_or_else(|| dir.join("src/lib.rs"));
    let phase = format!("Failed{}", fastrand::u32(..));
    for path in [source, dir.join("tests/pods.yaml")] {
        let text = fs::read_to_string(&path)?;
        ensure!(text.contains("Failed"), "{} does not have the phase Failed", path.display());
        fs::write(&path, text.replace("Failed", &phase))?;
    }
    Ok(())
}

/// Returns the user and kernel CPU time of all the processes that this one has waited for, and of
/// those that they have waited for.
#[allow(unsafe_code)]
fn children_cpu_time() -> Result<Duration> {
    // SAFETY: all zeros is a valid `rusage`, and the call only writes to it.
    let (status, usage) = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        (libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), usage)
    };
    ensure!(status == 0, "cannot read the CPU time: {}", std::io::Error::last_os_error());
    let duration = |time: libc::timeval| {
        let seconds = Duration::from_secs(time.tv_sec.try_into()?);
        anyhow::Ok(seconds + Duration::from_micros(time.tv_usec.try_into()?))
    };
    Ok(duration(usage.ru_utime)? + duration(usage.ru_stime)?)
}

/// Returns a list of Pods, each of which shows the plugin about 700 bytes. They belong to no
/// parent, so only the transform runs.
fn pods(count: u32, call: &str) -> Value {
    let condition = |kind| {
        let time = "2026-01-01T00:00:00Z";
        json!({"type": kind, "status": "True", "lastProbeTime": null, "lastTransitionTime": time})
    };
    let conditions =
        ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];
    let pod = |at| {
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": format!("web-{at}"), "labels": {"call": call}},
            "status": {
                "phase": "Running",
                "conditions": conditions.map(condition),
                "containerStatuses": [{"restartCount": 1}, {"restartCount": 3}],
            },
        })
    };
    json!({"apiVersion": "v1", "kind": "List", "items": (0..count).map(pod).collect::<Vec<_>>()})
}
