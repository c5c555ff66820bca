//! `tributary status`: the verdict on an application, with nothing installed in the cluster.
//!
//! The flags become a [`subject`], which is a Rollup that exists only in this process. An
//! [`inspector`] computes it with the operator's own code, adds what its unhealthy objects [`own`],
//! and returns a [`report`]. It does so once from lists, or again and again from watches while the
//! command [`wait`]s and shows its [`progress`]. The last report is printed as a [`tree`] or as JSON.

mod args;
mod health_rules;
mod inspector;
mod manifest;
mod native_health;
mod own;
mod plugins;
mod pod_details;
mod progress;
mod report;
mod subject;
mod tree;
mod wait;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use tributary_client::ApiServer;

pub(crate) use self::args::Args;
use self::args::Format;
use self::inspector::Inspector;
use self::report::Verdict;
use self::subject::Subject;
use self::wait::{End, Wait};
use crate::block_on::block_on;
use crate::cluster::Reader;
use crate::console::{self, escape, say};
use crate::explain::paint::Painter;

/// Returns 0 for Healthy and 1 for any other verdict. So that a script can tell the two apart, every
/// error gives 2.
pub(crate) fn run(args: &Args) -> ExitCode {
    // The report says all that the caches would log, such as each kind that may not be listed.
    if std::env::var_os("RUST_LOG").is_some() {
        console::start_log();
    }
    match status(args) {
        Ok(Verdict::Healthy) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::from(1),
        Err(error) => {
            say!("error: {}", escape(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

fn status(args: &Args) -> anyhow::Result<Verdict> {
    let resolve = plugins::resolver();
    let listed = manifest::references(&args.filename)?;
    let given_rules = health_rules::from_files(&args.rules, &resolve)?;

    let reader = Reader::new(args.cluster.config(args.namespace.as_deref()))?;
    let discovery = block_on(reader.remote.discover_all()).context("cannot read the cluster")?;
    let subject = Subject::new(args, listed, &reader, &discovery)?;
    let health_rules = health_rules::with_those_of(&reader, &discovery, given_rules, &resolve)?;
    let server: Arc<dyn ApiServer> = reader.remote;
    let mut inspector = Inspector::new(&subject, discovery, resolve)?;

    let (mut report, end) = if args.wait {
        let wait = Wait {
            timeout: args.timeout,
            settle_for: args.settle_for.unwrap_or(subject.rules.settle_for),
            fail_fast: args.fail_fast,
        };
        block_on(wait.run(&mut inspector, &server, health_rules))?
    } else {
        (block_on(inspector.list(&*server, &health_rules))?, End::Decided)
    };
    if !matches!(end, End::Unreachable(_)) {
        block_on(pod_details::add(&mut report, &*server));
    }
    console::print(&match args.output {
        Format::Tree => tree::render(&subject, &report, Painter::for_stdout()),
        Format::Json => format!("{:#}\n", report.to_json()),
    })?;
    match end {
        End::Decided => {}
        End::Stopped(why) => say!("{}", escape(&why)),
        End::Unreachable(cause) => return Err(anyhow!(cause).context("cannot read the cluster")),
    }
    Ok(report.health)
}
