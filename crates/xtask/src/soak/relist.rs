//! `cargo xtask relist`: the operator's memory while it lists many large objects.
//!
//! The proxy generates the pages, so etcd need not hold them. Discovery, the watch and the parents
//! come from the real server.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use tributary_testkit::proxy::{Answer, Call, Requests};
use tributary_testkit::try_wait_for;

use super::churn::Churn;
use super::cluster::{CHILDREN, Cluster, child, child_name, parent_name};
use super::report::mebibytes;

const CHILDREN_PER_PARENT: usize = 100;

#[derive(Args)]
pub(crate) struct Options {
    /// How many children there are.
    #[arg(long, default_value = "50000")]
    children: NonZeroUsize,
    /// The bytes of filler in each.
    #[arg(long, default_value = "8000")]
    size: usize,
    /// Cache the filler too. Default: one small field of each child.
    #[arg(long)]
    whole: bool,
    /// A `tributary` binary to use. Default: a release build of this checkout.
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let cluster = Cluster::new(options.binary.as_deref())?;
    measure(options, &cluster).map_err(|error| cluster.with_operator_log(&error))
}

fn measure(options: &Options, cluster: &Cluster) -> Result<()> {
    let children = options.children.get();
    Churn::new(cluster, children.div_ceil(CHILDREN_PER_PARENT), 0).populate()?;
    let idle = cluster.operator.memory()?.resident;
    println!("{:<24}{:>12}{:>14}{:>8}", "", "Resident", "Peak so far", "Time");
    println!("{:<24}{:>12}", "Idle", mebibytes(idle));

    // A list with a limit of 1 is not a relist: the operator uses it to read the server's version
    // before it renews a watch.
    let lists = Requests::list(CHILDREN)
        .such_that("whole", |list| list.query("limit").as_deref() != Some("1"));
    let watches = cluster.proxy.watches(CHILDREN);
    let mut page_size = 0;
    let rounds =
        [("First list", 1, 1), ("Relist, one changed", 2, 1), ("Relist, all changed", 3, 3)];
    for (round, (name, first, rest)) in rounds.into_iter().enumerate() {
        let list = SyntheticList { children, filler: "x".repeat(options.size), first, rest };
        let (pages, start) = (cluster.proxy.hold(lists.clone()), Instant::now());
        match round {
            0 => {
                cluster.aggregate(&json!([if options.whole { "/spec" } else { "/spec/value" }]))?
            }
            _ => {
                watches.wait_until_open();
                watches.expire();
            }
        }
        loop {
            let (size, more) = list.answer(pages.next())?;
            page_size = page_size.max(size);
            if !more {
                break;
            }
        }
        drop(pages);
        try_wait_for("every parent to show the list", || list.is_shown(cluster))?;
        let memory = cluster.operator.memory()?;
        let (resident, peak) = (mebibytes(memory.resident), mebibytes(memory.peak));
        println!("{name:<24}{resident:>12}{peak:>14}{:>6} s", start.elapsed().as_secs());
    }
    let total = mebibytes((children * options.size) as u64);
    println!("A page is {}, and the {children} children are {total}.", mebibytes(page_size as u64));
    Ok(())
}

/// The children as one list shows them.
struct SyntheticList {
    children: usize,
    filler: String,
    /// The first child's value.
    first: u64,
    /// The value of every other child.
    rest: u64,
}

impl SyntheticList {
    fn value(&self, number: usize) -> u64 {
        if number == 0 { self.first } else { self.rest }
    }

    /// Returns the page's size, and whether another follows.
    fn answer(&self, call: Call) -> Result<(usize, bool)> {
        let number = |name| call.request().query(name).and_then(|text| text.parse::<usize>().ok());
        let start = number("continue").unwrap_or(0);
        let end = self.children.min(start + number("limit").context("a list has no limit")?);
        // The real list is empty, but has the version that the real watch can start from.
        let reply = call.with_query("continue", "").send();
        let mut metadata = reply.json()["metadata"].take();
        if end < self.children {
            metadata["continue"] = end.to_string().into();
        }
        let items = (start..end).map(|number| {
            let parent = parent_name(number / CHILDREN_PER_PARENT);
            let mut child = child(&child_name(number), &parent, self.value(number));
            child["metadata"]["uid"] = format!("{number:036}").into();
            child["metadata"]["resourceVersion"] = self.value(number).to_string().into();
            // The filler is inserted as text, because an unoptimised serde_json would take longer
            // than the operator. The number keeps the cache from sharing one text among all children.
            child["spec"]["filler"] = format!("@{number}").into();
            child.to_string().replace('@', &self.filler)
        });
        let page = format!(
            r#"{{"metadata":{metadata},"items":[{}]}}"#,
            items.collect::<Vec<_>>().join(",")
        );
        let size = page.len();
        reply.replace(Answer::new(200, "application/json", page));
        Ok((size, end < self.children))
    }

    fn is_shown(&self, cluster: &Cluster) -> Result<()> {
        let parents = cluster.objects.parents.list()?;
        let shown: u64 = parents.iter().filter_map(|parent| parent["status"]["sum"].as_u64()).sum();
        let expected: u64 = (0..self.children).map(|number| self.value(number)).sum();
        ensure!(shown == expected, "they add up to {shown}, not {expected}");
        Ok(())
    }
}
