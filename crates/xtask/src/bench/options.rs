//! The command line of `cargo xtask bench`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::contender::Contender;
use super::rollups::Size;
use super::{million, webapp};
use crate::workspace;

#[derive(Args)]
pub(crate) struct Options {
    /// What to measure. Default: everything.
    pub(super) parts: Vec<Part>,
    /// How often each trial is repeated.
    #[arg(long, default_value = "5")]
    pub(super) runs: NonZeroUsize,
    /// How many events of each kind a trial makes.
    #[arg(long, default_value = "500")]
    pub(super) events: NonZeroUsize,
    /// How many ReplicaSets there are, with 100 Pods each. `scale` and `large-parents` take ten times as many.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..1000))]
    pub(super) owners: u16,
    /// Who is measured in `peers`. Default: all of them.
    #[arg(long, value_delimiter = ',')]
    pub(super) contenders: Vec<Contender>,
    /// Where `peers` draws its chart, as SVG.
    #[arg(long, value_name = "FILE")]
    pub(super) chart: Option<PathBuf>,
    /// The `tributary` binary to measure. Default: a release build of this checkout.
    #[arg(long, value_name = "PATH")]
    pub(super) binary: Option<PathBuf>,
    /// How large each input of `eval` is, in MB.
    #[arg(long, value_name = "MB", default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub(super) eval_megabytes: u16,
    #[command(flatten)]
    pub(super) size: Size,
    #[command(flatten)]
    pub(super) million: million::Options,
    #[command(flatten)]
    pub(super) webapp: webapp::Options,
}

impl Options {
    /// The binary to measure, which is built if none is given.
    pub(super) fn tributary(&self) -> Result<PathBuf> {
        // Some parts run it in another folder.
        let given = self.binary.as_ref().map(std::path::absolute).transpose()?;
        given.map_or_else(workspace::release_tributary, Ok)
    }
}

/// The parts of the benchmark, in the order in which they run.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Part {
    /// Projection and plugin calls, with no API server in the way.
    Micro,
    /// The ReplicaSet controller's job, beside that controller and a hand-written one.
    Peers,
    /// The same Pods, counted by Node and through their ReplicaSets.
    Joins,
    /// 200 Aggregations over the same Pods, at rest.
    Sharing,
    /// 50 CEL Aggregations that each read different fields of the same Pods.
    Projections,
    /// Ten times as many Pods, and a relist.
    Scale,
    /// A change under a parent of all those Pods, beside one under a parent of 100.
    LargeParents,
    /// Every kind of match and every selector operator, at two sizes and with no API server.
    Selectors,
    /// A million Pods under `health`, and a relist.
    Million,
    /// 1,000 Rollups over objects of many kinds, from the start to a minute at rest.
    Rollups,
    /// A Controller with three children for each of 1,000 WebApps, beside kube-rs and kopf.
    Webapp,
    /// `tributary status` on a release of 50 objects, beside `kubectl get`.
    Status,
    /// The memory that `tributary eval` takes for large inputs of many shapes.
    Eval,
}
