//! The flags of `status`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{ArgGroup, ValueEnum};
use tributary_client::Selector;

use crate::cluster;

const EXAMPLES: &str = "\
Examples:
  tributary status -n shop -l app.kubernetes.io/instance=shop
  tributary status -n shop --helm-release shop --wait --timeout 5m
  tributary status -n flux-system kustomization/apps
  helm template shop ./chart | tributary status -n shop -f - --wait

It reads with your own credentials, writes nothing, and needs nothing installed in the cluster.
Exit codes: 0 for Healthy, 1 for any other verdict, 2 for bad usage or no access.";

const MAX_DURATION: Duration = Duration::from_secs(1000 * 3600);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("subject").required(true))]
pub(crate) struct Args {
    /// These objects, and all that they list in an inventory of Flux, Argo CD or Crossplane
    #[arg(value_name = "KIND/NAME", group = "subject", value_parser = crate::explain::parse_object)]
    pub(super) objects: Vec<(String, String)>,
    /// The objects of any kind that have these labels, such as app=shop,tier!=cache
    #[arg(short = 'l', long, value_name = "SELECTOR", group = "subject")]
    pub(super) selector: Option<Selector>,
    /// The objects of this Helm release
    #[arg(long, value_name = "NAME", group = "subject")]
    pub(super) helm_release: Option<String>,
    /// The objects that these manifests name: YAML or JSON files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", group = "subject", num_args = 1..)]
    pub(super) filename: Vec<PathBuf>,
    /// The namespace [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = cluster::parse_namespace)]
    pub(super) namespace: Option<String>,
    /// Count only objects of these kinds, separated by commas
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    pub(super) kinds: Vec<String>,
    /// Report Missing unless there are at least N objects of this kind [default N: 1]
    #[arg(long, value_name = "KIND[=N]", value_delimiter = ',', value_parser = parse_expectation)]
    pub(super) expect: Vec<(String, i32)>,
    /// HealthRules to use beside the cluster's: a file or a folder. It may be repeated
    #[arg(long, value_name = "PATH")]
    pub(super) rules: Vec<PathBuf>,
    /// The verdict on an object whose status no rule reads [default: Unknown]
    #[arg(long, value_name = "VERDICT", value_parser = ["Healthy", "Unknown"])]
    pub(super) unrecognized: Option<String>,
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "tree")]
    pub(super) output: Format,
    /// Watch until the verdict is Healthy, and show the progress on standard error
    #[arg(long)]
    pub(super) wait: bool,
    /// How long to wait
    #[arg(long, value_name = "DURATION", requires = "wait", default_value = "5m")]
    #[arg(value_parser = parse_timeout)]
    pub(super) timeout: Duration,
    /// How long the verdict must stay Healthy [default: 2s]
    #[arg(long, value_name = "DURATION", requires = "wait", value_parser = parse_duration)]
    pub(super) settle_for: Option<Duration>,
    /// Stop waiting as soon as something is Degraded
    #[arg(long, value_name = "AT", requires = "wait", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "objects")]
    pub(super) fail_fast: Option<FailFast>,
    #[command(flatten)]
    pub(super) cluster: cluster::Flags,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    /// Each object with its verdict and cause
    Tree,
    /// The fields of a Rollup's status, and the tree as `children`
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum FailFast {
    /// One of the application's own objects, which is the default
    Objects,
    /// Also a Pod that one of them owns, although it may yet recover
    Pods,
}

fn parse_expectation(text: &str) -> anyhow::Result<(String, i32)> {
    let (kind, min) = text.split_once('=').unwrap_or((text, "1"));
    let min = min.parse().ok().filter(|min| *min >= 1 && !kind.is_empty());
    let min = min.context("expected a kind and a number from 1, such as Deployment=2")?;
    Ok((kind.to_owned(), min))
}

fn parse_duration(text: &str) -> anyhow::Result<Duration> {
    let duration = tributary_api::Duration(text.to_owned()).parse()?;
    ensure!(duration <= MAX_DURATION, "it must be at most 1000h");
    Ok(duration)
}

fn parse_timeout(text: &str) -> anyhow::Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!(!duration.is_zero(), "it must be above zero; to look only once, leave out --wait");
    Ok(duration)
}
