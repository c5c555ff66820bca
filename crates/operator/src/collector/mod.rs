//! Defines every metric's name, labels and help text. A name never changes once it is released.

mod conditions;

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::TypedMetric;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::gauge::ConstGauge;
use serde_json::Value;
use tributary_cache::Usage;
use tributary_reconcile::{LOCAL, ServedKind};
use tributary_runtime::{ChildAction, LeaderState, Writes};

use crate::aggregation::AggregationContext;
use crate::member::MemberContext;
use crate::plugin::PluginContext;
use crate::resources::is_optional;

/// Reads the operator's state at each scrape.
pub(crate) struct OperatorCollector {
    pub(crate) aggregations: Arc<AggregationContext>,
    pub(crate) plugins: Arc<PluginContext>,
    pub(crate) members: Arc<MemberContext>,
    /// Each Lease that this replica competes for, by name.
    pub(crate) leases: Vec<(String, LeaderState)>,
}

impl fmt::Debug for OperatorCollector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("OperatorCollector")
    }
}

impl Collector for OperatorCollector {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut page = Page(encoder);
        self.process(&mut page)?;
        self.cache(&mut page)?;
        self.plugins(&mut page)?;
        for kind in ServedKind::ALL {
            self.served(&mut page, kind)?;
        }
        conditions::add(&mut page, &self.aggregations.metrics)
    }
}

impl OperatorCollector {
    fn process(&self, page: &mut Page) -> fmt::Result {
        let version = vec![("version", env!("CARGO_PKG_VERSION"))];
        page.add("build_info", "The operator's version", [(version, gauge(1))])?;
        let leases = self.leases.iter();
        page.add(
            "leader",
            "Whether this replica holds the Lease",
            leases.map(|(name, state)| (vec![("lease", &**name)], gauge(state.is_leader().into()))),
        )?;
        let dropped = counter(self.aggregations.metrics.dropped_events.get());
        page.add("events_dropped", "Events that were not created", [(vec![], dropped)])
    }

    fn cache(&self, page: &mut Page) -> fmt::Result {
        let members = self.members.published.snapshot().unwrap_or_default().into_iter();
        let members = members.filter_map(|(name, member)| Some((name, member?.cluster?)));
        let mut kinds = Vec::new();
        for (name, cluster) in members.chain([(LOCAL.into(), self.aggregations.cluster.clone())]) {
            for (kind, mut usage) in cluster.usage() {
                if is_optional(&kind) {
                    usage.failing -= usage.never_allowed;
                }
                kinds.push((name.clone(), format!("{}/{}", kind.api_version, kind.kind), usage));
            }
        }
        let rows = || {
            let kinds = kinds.iter();
            kinds.map(|(cluster, kind, usage)| {
                (vec![("cluster", &**cluster), ("kind", &**kind)], usage)
            })
        };
        let each = |read: fn(&Usage) -> usize| {
            rows().map(move |(labels, usage)| (labels, gauge(read(usage))))
        };
        page.add("cache_objects", "Objects in the cache", each(|usage| usage.objects))?;
        page.add("cache_bytes", "Bytes of text in the cached objects", each(|usage| usage.bytes))?;
        let failing = each(|usage| usage.failing);
        page.add("cache_failing_watches", "Stores that cannot list or watch", failing)?;

        let limit = &self.aggregations.cache_limit;
        let (used, max) = (gauge(limit.budget.used()), gauge(limit.budget.limit()));
        page.add("cache_memory_bytes", "Memory that all caches take", [(vec![], used)])?;
        page.add("cache_memory_limit_bytes", "Memory that they may take", [(vec![], max)])?;
        let usage: Vec<_> = limit.usage().collect();
        for kind in ServedKind::ALL {
            let usage = usage.iter().filter_map(|(user, used)| {
                let user = user.served().filter(|user| user.kind == kind)?;
                Some((vec![(kind.lowercase(), &*user.name)], gauge(*used)))
            });
            let name = format!("{}_cache_memory_bytes", kind.lowercase());
            page.add(&name, "Memory of the caches that it uses", usage)?;
        }

        let restarts = rows().flat_map(|(labels, Usage { activity, .. })| {
            [
                ("renewed", &activity.renewed),
                ("failed", &activity.failed),
                ("relisted", &activity.relisted),
            ]
            .map(|(reason, count)| (with_label(&labels, "reason", reason), counter(count.get())))
        });
        page.add("watch_restarts", "Watches that were started again", restarts)?;
        let events = rows().flat_map(|(labels, Usage { activity, .. })| {
            [("changed", &activity.changed), ("cut_short", &activity.unchanged)].map(
                |(outcome, count)| (with_label(&labels, "outcome", outcome), counter(count.get())),
            )
        });
        page.add("watch_events", "Watch events, by whether they changed the cache", events)?;

        let members = self.members.resources.statuses();
        let reachable = members.iter().map(|(name, status)| {
            (vec![("cluster", &**name)], gauge((status["reachable"] == true).into()))
        });
        page.add("member_reachable", "Whether the MemberCluster's status says so", reachable)
    }

    fn plugins(&self, page: &mut Page) -> fmt::Result {
        let plugins = self.aggregations.metrics.plugins.in_use();
        let rows = || {
            plugins.iter().flat_map(|(name, metrics)| {
                let functions = metrics.functions();
                functions.map(|(function, calls)| {
                    (vec![("plugin", &**name), ("function", function)], calls)
                })
            })
        };
        let calls = rows().flat_map(|(labels, calls)| {
            calls
                .outcomes()
                .map(|(outcome, count)| (with_label(&labels, "outcome", outcome), count.clone()))
        });
        page.add("plugin_calls", "Calls to plugins", calls)?;
        let durations = rows().map(|(labels, calls)| (labels, calls.duration.clone()));
        page.add("plugin_call_duration_seconds", "How long the calls took", durations)?;

        let statuses = self.plugins.resources.statuses();
        let ready = statuses.iter().map(|(name, status)| {
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            let is_ready =
                |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
            (vec![("plugin", &**name)], gauge(conditions.any(is_ready).into()))
        });
        page.add("plugin_ready", "Whether the Plugin's status says so", ready)
    }

    fn served(&self, page: &mut Page, kind: ServedKind) -> fmt::Result {
        let in_use = self.aggregations.metrics.served(kind).in_use();
        let served: Vec<_> = in_use
            .iter()
            .filter_map(|(name, metrics)| {
                Some((vec![(kind.lowercase(), &**name)], metrics, (*metrics.summary.lock())?))
            })
            .collect();
        let rows = || served.iter().cloned();

        let ready =
            rows().filter_map(|(labels, _, summary)| Some((labels, gauge(summary.ready?.into()))));
        let name = format!("{}_ready", kind.lowercase());
        page.add(&name, "Whether every parent is being kept up to date", ready)?;
        let parents = rows().map(|(labels, _, summary)| (labels, gauge(summary.parents)));
        let help = format!("Parents that the {kind} selects");
        page.add(&family(kind, "parents"), &help, parents)?;
        let failing = rows().map(|(labels, _, summary)| (labels, gauge(summary.failing)));
        page.add(
            &family(kind, "failing_parents"),
            "Parents that cannot be computed or written",
            failing,
        )?;
        let depths = rows().map(|(labels, metrics, _)| (labels, metrics.queue_depth.clone()));
        page.add(
            &family(kind, "queue_depth"),
            "Parents with a change that has not been looked at",
            depths,
        )?;
        let writes = rows().flat_map(|(labels, metrics, _)| by_outcome(&labels, &metrics.writes));
        page.add(&family(kind, "writes"), "Patches sent to parents", writes)?;
        let delays = rows().map(|(labels, metrics, _)| (labels, metrics.status_delay.clone()));
        page.add(
            &family(kind, "status_delay_seconds"),
            "From an event to the write that answers it",
            delays,
        )?;
        let waits = rows().map(|(labels, metrics, _)| (labels, metrics.request_wait.clone()));
        page.add(
            &family(kind, "request_wait_seconds"),
            "How long the limits held requests back",
            waits,
        )?;
        if kind == ServedKind::Controller {
            let writes = rows().flat_map(|(labels, metrics, _)| {
                ChildAction::ALL.into_iter().flat_map(move |action| {
                    let labels = with_label(&labels, "action", action.name());
                    by_outcome(&labels, metrics.child_writes.of(action))
                })
            });
            page.add("child_writes", "Requests that create, change or delete a child", writes)?;
        }
        Ok(())
    }
}

/// Controllers have families of their own, so that a sum over Aggregations counts nothing else.
fn family(kind: ServedKind, name: &str) -> String {
    match kind {
        ServedKind::Aggregation => name.to_owned(),
        ServedKind::Controller => format!("controller_{name}"),
    }
}

fn by_outcome<'a>(labels: &Labels<'a>, writes: &Writes) -> [(Labels<'a>, Counter); 4] {
    let outcomes = [
        ("written", &writes.written),
        ("raced", &writes.raced),
        ("refused", &writes.refused),
        ("unknown", &writes.unknown),
    ];
    outcomes.map(|(outcome, count)| (with_label(labels, "outcome", outcome), count.clone()))
}

type Labels<'a> = Vec<(&'static str, &'a str)>;

/// The response to one scrape.
struct Page<'a>(DescriptorEncoder<'a>);

impl Page<'_> {
    /// The encoder appends `_total` to a counter's name.
    fn add<'a, M: EncodeMetric + TypedMetric>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels<'a>, M)>,
    ) -> fmt::Result {
        let name = format!("tributary_{name}");
        let mut family = self.0.encode_descriptor(&name, help, None, M::TYPE)?;
        for (labels, metric) in series {
            if labels.is_empty() {
                return metric.encode(family);
            }
            metric.encode(family.encode_family(&labels)?)?;
        }
        Ok(())
    }
}

fn with_label<'a>(labels: &Labels<'a>, name: &'static str, value: &'a str) -> Labels<'a> {
    labels.iter().copied().chain([(name, value)]).collect()
}

fn gauge(value: usize) -> ConstGauge {
    ConstGauge::new(value as i64)
}

fn counter(value: u64) -> ConstCounter {
    ConstCounter::new(value)
}
