//! The flags of `eval`.

use std::path::PathBuf;

use jiff::Timestamp;

use super::members::MemberFlags;
use super::output::Format;
use crate::cluster::{self, OperatorFlags};

const EXAMPLES: &str = "\
Examples:
  tributary eval -f deploy/examples/app-health
  tributary eval -f deploy/examples/webapp
  kubectl get apps,deployments -A -o yaml | tributary eval -f aggregation.yaml -f - -o diff
  tributary eval --live -f aggregation.yaml -o diff";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_group("OperatorFlags", |group| group.requires("live")))]
#[command(mut_group("Flags", |group| group.requires("live")))]
pub(crate) struct Args {
    /// Aggregations, Controllers, Rollups, HealthRules, Plugins and objects: YAML or JSON files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", required_unless_present = "live", num_args = 1..)]
    pub(super) filename: Vec<PathBuf>,
    /// How to print the parents and their children
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    pub(super) output: Format,
    /// The time that plugins see, such as 2026-01-31T12:00:00Z [default: the present]
    #[arg(long, value_name = "TIME")]
    pub(super) now: Option<Timestamp>,
    /// The namespace of objects that name none [default: default]; with --live, also the only one whose parents are computed
    #[arg(short, long, value_name = "NAME", value_parser = cluster::parse_namespace)]
    pub(super) namespace: Option<String>,
    /// Answers to Prometheus queries: a list of {endpoint, expression} with a value, data or error
    #[arg(long, value_name = "FILE")]
    pub(super) answers: Option<PathBuf>,
    /// Ask the Prometheus endpoints for the answers that are lacking, as --live does
    #[arg(long)]
    pub(super) ask_prometheus: bool,
    /// Read all that the files lack from the cluster, with your own credentials, and write nothing
    #[arg(long)]
    pub(super) live: bool,
    #[command(flatten)]
    pub(super) cluster: cluster::Flags,
    #[command(flatten)]
    pub(super) operator: OperatorFlags,
    #[command(flatten)]
    pub(super) members: MemberFlags,
}
