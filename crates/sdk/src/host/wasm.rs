//! The real host: the generated bindings, and conversions between their types and ours.
//!
//! Each world is generated on its own, so that a component declares only the exports whose macro
//! it invoked. Imports that it never calls are dropped when it is linked.

use aggregator::exports::tributary::plugin::aggregate;
use aggregator::tributary::plugin::{cache, log, prometheus, types};
use controller::exports::tributary::plugin::reconcile;
use in_pieces::exports::tributary::plugin::pieces;
use transformer::exports::tributary::plugin::transform;

use crate::cache::Filter;
use crate::export::{AggregateExport, PiecesExport, ReconcileExport, TransformExport};
use crate::log::Level;
use crate::prometheus::{Answer, Data};
use crate::reconcile::Intent;
use crate::{
    Aggregate, Child, Freshness, Group, Input, Needs, Output, Pieces, Reconcile, ReconcileInput,
    ReconcileOutput, Result, Subject, Transform,
};

#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
pub mod aggregator {
    wit_bindgen::generate!({ world: "aggregator", pub_export_macro: true });
}

#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
pub mod transformer {
    wit_bindgen::generate!({
        world: "transformer",
        pub_export_macro: true,
        with: {
            "tributary:plugin/log@1.1.0": crate::host::aggregator::tributary::plugin::log,
            "tributary:plugin/types@1.1.0": crate::host::aggregator::tributary::plugin::types,
        },
    });
}

#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
pub mod in_pieces {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package tributary:sdk; world only-pieces { export tributary:plugin/pieces@1.1.0; }",
        world: "tributary:sdk/only-pieces",
        pub_export_macro: true,
        with: {
            "tributary:plugin/types@1.1.0": crate::host::aggregator::tributary::plugin::types,
            "tributary:plugin/pieces@1.1.0": generate,
        },
    });
}

#[allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]
pub mod controller {
    wit_bindgen::generate!({
        world: "controller",
        pub_export_macro: true,
        with: {
            "tributary:plugin/cache@1.1.0": crate::host::aggregator::tributary::plugin::cache,
            "tributary:plugin/log@1.1.0": crate::host::aggregator::tributary::plugin::log,
            "tributary:plugin/prometheus@1.1.0": crate::host::aggregator::tributary::plugin::prometheus,
            "tributary:plugin/types@1.1.0": crate::host::aggregator::tributary::plugin::types,
        },
    });
}

impl<E: AggregateExport> aggregate::Guest for E {
    fn check(config: String, subject: types::Subject) -> Result<types::Needs, String> {
        enter(|| E::load(&config)?.check(&subject.into()).map(Into::into))
    }

    fn apply(input: aggregate::Input) -> Result<aggregate::Output, String> {
        let aggregate::Input { parent, children, config, now } = input;
        let output = enter(|| E::load(&config)?.aggregate(&to_input(parent, children, now)))?;
        Ok(aggregate::Output { requeue_after_ms: requeue_after_ms(&output), status: output.status })
    }
}

impl<E: PiecesExport> pieces::Guest for E {
    fn check(config: String) -> Result<types::Needs, String> {
        enter(|| E::load(&config)?.check_pieces().map(Into::into))
    }

    fn summarize(input: pieces::Input) -> Result<String, String> {
        let pieces::Input { parent, children, config, now } = input;
        enter(|| crate::pieces::summarize(&E::load(&config)?, &to_input(parent, children, now)))
    }

    fn merge(partials: Vec<String>, config: String) -> Result<String, String> {
        enter(|| crate::pieces::merge(&E::load(&config)?, &partials))
    }

    fn finish(input: pieces::Input, partial: String) -> Result<pieces::Output, String> {
        let pieces::Input { parent, children, config, now } = input;
        let input = to_input(parent, children, now);
        let output = enter(|| crate::pieces::finish(&E::load(&config)?, &input, &partial))?;
        Ok(pieces::Output { requeue_after_ms: requeue_after_ms(&output), status: output.status })
    }
}

impl<E: ReconcileExport> reconcile::Guest for E {
    fn check(config: String, subject: types::Subject) -> Result<types::Needs, String> {
        enter(|| E::load(&config)?.check(&subject.into()).map(Into::into))
    }

    fn apply(input: reconcile::Input) -> Result<reconcile::Output, String> {
        let reconcile::Input { parent, children, sources, config, now, finalizing } = input;
        let sources = sources.into_iter().map(Into::into).collect();
        let input = ReconcileInput { family: to_input(parent, children, now), sources, finalizing };
        enter(|| E::load(&config)?.reconcile(&input).map(Into::into))
    }
}

fn to_input(parent: String, children: Vec<types::Group>, now: String) -> Input {
    Input { parent, groups: children.into_iter().map(Into::into).collect(), now }
}

/// Rounds up: a plugin that is woken before its deadline would only have to ask again.
fn requeue_after_ms(output: &Output) -> Option<u64> {
    let millis = output.requeue_after?.as_nanos().div_ceil(1_000_000);
    Some(millis.try_into().unwrap_or(u64::MAX))
}

impl<E: TransformExport> transform::Guest for E {
    fn check(config: String, subject: types::Subject) -> Result<types::Needs, String> {
        enter(|| E::load(&config)?.check(&subject.into()).map(Into::into))
    }

    fn apply(object: String, config: String) -> Result<Option<String>, String> {
        enter(|| crate::transform::apply(&E::load(&config)?, &object))
    }
}

/// Runs a plugin's code so that both ways of failing leave their text with the host.
fn enter<T>(call: impl FnOnce() -> Result<T>) -> Result<T, String> {
    std::panic::set_hook(Box::new(|panic| crate::log::error(panic)));
    call().map_err(|error| {
        let mut text = error.to_string();
        for source in std::iter::successors(error.source(), |error| error.source()) {
            text = format!("{text}: {source}");
        }
        text
    })
}

pub(crate) fn log(level: Level, message: &str) {
    let level = match level {
        Level::Debug => log::Level::Debug,
        Level::Info => log::Level::Info,
        Level::Warn => log::Level::Warn,
        Level::Error => log::Level::Error,
    };
    log::write(level, message);
}

pub(crate) fn read(source: &str, filter: Filter) -> Result<Vec<Group>> {
    let Filter { cluster, namespace, name, labels } = filter;
    let groups = cache::read(source, &cache::Filter { cluster, namespace, name, labels })?;
    Ok(groups.into_iter().map(Into::into).collect())
}

pub(crate) fn query(endpoint: &str, expression: &str) -> Answer {
    match prometheus::query(endpoint, expression) {
        prometheus::Answer::Pending => Answer::Pending,
        prometheus::Answer::Ready(json) => Answer::Ready(Data(json)),
        prometheus::Answer::Failed(cause) => Answer::Failed(cause),
    }
}

impl From<types::Subject> for Subject {
    fn from(types::Subject { source, api_version, kind }: types::Subject) -> Self {
        Self { source, api_version, kind }
    }
}

impl From<Needs> for types::Needs {
    fn from(Needs { fields }: Needs) -> Self {
        Self { fields }
    }
}

impl From<ReconcileOutput> for reconcile::Output {
    fn from(output: ReconcileOutput) -> Self {
        let (mut children, mut held) = (Vec::new(), Vec::new());
        for Child { intent, reason } in output.children {
            match intent {
                Intent::Want(object) => children.push(reconcile::WantedChild { object, reason }),
                Intent::Hold { api_version, kind, namespace, name } => {
                    let reason = reason.unwrap_or_default();
                    held.push(reconcile::HeldChild { api_version, kind, namespace, name, reason });
                }
            }
        }
        Self {
            requeue_after_ms: requeue_after_ms(&output.parent),
            status: output.parent.status,
            children,
            held,
            finalized: output.finalized,
        }
    }
}

impl From<types::Group> for Group {
    fn from(group: types::Group) -> Self {
        Self {
            source: group.source,
            cluster: group.cluster,
            cluster_labels: group.cluster_labels.into_iter().collect(),
            freshness: match group.freshness {
                types::Freshness::Current => Freshness::Current,
                types::Freshness::Stale => Freshness::Stale,
                types::Freshness::Unknown => Freshness::Unknown,
                types::Freshness::Absent => Freshness::Absent,
            },
            missing: group.missing,
            objects: group.objects,
        }
    }
}
