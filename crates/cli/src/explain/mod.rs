//! `tributary explain`: why one parent has its status.
//!
//! For each Aggregation and Controller that claims the parent, an [`analysis`] reads the children and
//! runs the reconciler once. A [`section`] prints the result: the children as a [`tree`] or as a
//! Controller's [`plan`], the stored and computed values as a [`table`], and the [`reasons`] why those
//! differ. A [`rollup`] gets a section of its own. All text goes through [`paint`], which escapes
//! control characters.

mod analysis;
mod dynamic_tree;
mod health;
mod input;
mod leases;
mod managed_fields;
pub(crate) mod paint;
mod placeholder;
mod plan;
mod reasons;
mod rollup;
mod section;
mod table;
mod tree;

use std::cell::OnceCell;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use tributary_api::AggregationStatus;
use tributary_client::{Key, Kind, Labels};
use tributary_manifests::Document;
use tributary_reconcile::{Claim, Rules};

use self::analysis::Target;
use self::paint::{Painter, Tone};
use self::rollup::RollupSection;
use crate::cluster::{self, Forbidden, OperatorCluster, OperatorFlags};
use crate::definitions::{self, own_kind};
use crate::error::BadInput;
use crate::{console, documents, time};

const EXAMPLES: &str = "\
Examples:
  tributary explain app/shop
  tributary explain rollup/shop -n shop
  tributary explain deployments.apps/web -n shop --show-input

It reads with your own credentials, and writes nothing.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The parent. KIND is a kind, plural or short name, and may end in .GROUP
    #[arg(value_name = "KIND/NAME", value_parser = parse_object)]
    parent: (String, String),
    /// The parent's namespace [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = cluster::parse_namespace)]
    namespace: Option<String>,
    /// Also print all that the plugin was given. For a Controller, Secrets' values are hidden
    #[arg(long)]
    show_input: bool,
    #[command(flatten)]
    cluster: cluster::Flags,
    #[command(flatten)]
    operator: OperatorFlags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log();
    let now = time::whole_seconds(Timestamp::now())?;
    let operator = OperatorCluster::open(&args.cluster, &args.operator, &[])?;
    let (kind, key, parent) = find(&operator, &args)?;
    let labels = documents::labels(&parent.value["metadata"])?;
    let is_rollup = kind == own_kind("Rollup");
    let mut aggregations = match operator.definitions() {
        // A Rollup's owner may be allowed nothing outside its namespace.
        Err(error) if is_rollup && error.is::<Forbidden>() => Vec::new(),
        listed => listed?,
    };
    let writer = writer_of(&parent, &kind, &aggregations);
    let has_controllers = aggregations.iter().any(|one| one.kind() == "Controller");
    aggregations.retain(|aggregation| has_parents_of(aggregation, &kind));
    let unknown_claims: Vec<_> =
        aggregations.iter().filter_map(definitions::unknown_claim).collect();

    let painter = Painter::for_stdout();
    let title = painter.paint(Tone::Strong, format_args!("{} {key}", kind.kind));
    console::print(&format!("{title} {}\n", painter.paint(Tone::Faint, &kind.api_version)))?;
    let (mut older, mut failed) = (Vec::<Claim>::new(), 0);
    if is_rollup {
        let (document, show_input) = (&parent, args.show_input);
        let section = RollupSection { operator: &operator, document, show_input, now, painter };
        let (text, is_complete) = section.render();
        failed += usize::from(!is_complete);
        console::print(&format!("\n{text}"))?;
    }
    let health_rules = OnceCell::new();
    for aggregation in &aggregations {
        let (name, title) =
            (aggregation.name().unwrap_or_default(), definitions::title(aggregation));
        let remark = |tone, text: String| {
            format!("{}\n", painter.paint(tone, format_args!("{title} {text}")))
        };
        let text = match definitions::rules(aggregation) {
            Err(error) => {
                failed += 1;
                remark(Tone::Bad, format!("is for this kind, but is invalid: {error}"))
            }
            Ok(rules) => match exclusion(&rules, &key, &labels) {
                Some(why) => remark(Tone::Faint, format!("does not claim it: {why}")),
                None => {
                    let status = &aggregation.value["status"];
                    let target = Target {
                        operator: &operator,
                        aggregation,
                        report: AggregationStatus::deserialize(status).unwrap_or_default(),
                        rules: &rules,
                        older: &older,
                        parent: &parent,
                        key: &key,
                        now,
                        health_rules: &health_rules,
                    };
                    let analysis = target.analyze();
                    failed += usize::from(!analysis.is_complete());
                    let text = section::render(&target, &analysis, args.show_input, painter)?;
                    older.push(rules.claim(name));
                    text
                }
            },
        };
        console::print(&format!("\n{text}"))?;
    }
    for warning in &unknown_claims {
        let warning = painter.paint(Tone::Caution, format_args!("{warning}."));
        console::print(&format!("\n{warning}\n"))?;
    }
    if older.is_empty() && unknown_claims.is_empty() && !is_rollup {
        let kinds = if has_controllers { "Aggregation or Controller" } else { "Aggregation" };
        console::print(&format!("\nNo {kinds} claims it.\n"))?;
    }
    if let Some(note) = writer {
        console::print(&format!("\n{}\n", painter.paint(Tone::Plain, note)))?;
    }
    ensure!(failed == 0, "the status could not be computed in full");
    Ok(())
}

fn find(operator: &OperatorCluster, args: &Args) -> anyhow::Result<(Kind, Key, Document)> {
    let (reader, (kind, name)) = (&operator.reader, &args.parent);
    let kind = reader.resolve(kind)?;
    let resource = reader.discover(&kind)?.with_context(|| format!("{kind} is gone"))?;
    let namespace = args.namespace.as_deref().unwrap_or(&reader.namespace);
    let key = documents::key(&resource, namespace, name);
    let absent = || BadInput(format!("there is no {} {key}", kind.kind));
    let parent = reader.get(&kind, &key)?.ok_or_else(absent)?;
    Ok((kind, key, parent))
}

/// Returns whether an Aggregation's parents are of this kind in any version. The rest of its spec
/// need not be valid.
fn has_parents_of(aggregation: &Document, kind: &Kind) -> bool {
    let parent = &aggregation.value["spec"]["parent"];
    let api_version = parent["apiVersion"].as_str().unwrap_or_default();
    parent["kind"] == kind.kind && api_version.split_once('/').unwrap_or_default().0 == kind.group()
}

/// Points to the parent, if an object of this kind may be a Controller's child.
fn writer_of(object: &Document, kind: &Kind, all: &[Document]) -> Option<String> {
    let mut owners = object.value["metadata"]["ownerReferences"].as_array()?.iter();
    let owner = owners.find(|owner| owner["controller"] == true)?;
    let parent_kind = Kind::new(owner["apiVersion"].as_str()?, owner["kind"].as_str()?);
    let declares_it = |rules: Rules| {
        rules.children().iter().any(|entry| entry.kind.group_kind() == kind.group_kind())
    };
    let mut candidates = all.iter().filter(|one| has_parents_of(one, &parent_kind));
    let controller = candidates.find(|one| definitions::rules(one).is_ok_and(declares_it))?;
    let (title, name) = (definitions::title(controller), owner["name"].as_str()?);
    Some(format!(
        "{title} may write it as a child. Explain its parent, {}/{name}.",
        parent_kind.kind
    ))
}

/// Returns why an Aggregation does not select an object of its parents' kind.
fn exclusion(rules: &Rules, key: &Key, labels: &Labels) -> Option<String> {
    let parents = rules.watched_parents();
    let is_listed =
        |name: &&str| parents.namespaces.is_empty() || parents.namespaces.contains(*name);
    match key.namespace().filter(|name| !is_listed(name)) {
        Some(namespace) => Some(format!("its namespaces do not include {namespace}")),
        None if parents.selector.matches(labels) => None,
        None => Some(format!("its selector is {}", parents.selector)),
    }
}

/// Splits a `KIND/NAME` argument.
pub(crate) fn parse_object(text: &str) -> anyhow::Result<(String, String)> {
    let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('/');
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && is_name(name));
    let (kind, name) = parts.context("expected KIND/NAME, such as deployment/web")?;
    Ok((kind.to_owned(), name.to_owned()))
}
