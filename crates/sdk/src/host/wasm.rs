//! The real host: the generated bindings, and conversions between their types and ours.
//!
//! Each world is generated on its own, so that a component declares only the exports whose macro
//! it invoked. Imports that it never calls are dropped when it is linked.

use aggregator::exports::tributary::plugin::aggregate;
use aggregator::tributary::plugin::{cache, log, prometheus, types};
use transformer::exports::tributary::plugin::transform;

use crate::cache::Filter;
use crate::export::{AggregateExport, TransformExport};
use crate::log::Level;
use crate::prometheus::{Answer, Data};
use crate::{Aggregate, Freshness, Group, Input, Needs, Result, Subject, Transform};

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
            "tributary:plugin/log@1.0.0": crate::host::aggregator::tributary::plugin::log,
            "tributary:plugin/types@1.0.0": crate::host::aggregator::tributary::plugin::types,
        },
    });
}

impl<E: AggregateExport> aggregate::Guest for E {
    fn check(config: String, subject: types::Subject) -> Result<types::Needs, String> {
        enter(|| E::load(&config)?.check(&subject.into()).map(Into::into))
    }

    fn apply(input: aggregate::Input) -> Result<aggregate::Output, String> {
        let aggregate::Input { parent, children, config, now } = input;
        let input = Input { parent, groups: children.into_iter().map(Into::into).collect(), now };
        let output = enter(|| E::load(&config)?.aggregate(&input))?;
        // Rounded up: a plugin that is woken before its deadline would only have to ask again.
        let millis = output.requeue_after.map(|delay| delay.as_nanos().div_ceil(1_000_000));
        let requeue_after_ms = millis.map(|millis| millis.try_into().unwrap_or(u64::MAX));
        Ok(aggregate::Output { status: output.status, requeue_after_ms })
    }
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
