//! One of several operators on a cluster, each behind a fault proxy of its own.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tributary_testkit::proxy::{Proxy, Request, Requests, Verb};
use tributary_testkit::{Operator, OperatorCommand};

use crate::support::{BINARY, Cluster, wait_for, wait_for_value};

pub(crate) struct Replica {
    pub(crate) operator: Operator,
    pub(crate) proxy: Proxy,
}

impl Replica {
    /// Starts a replica, and waits until it is ready.
    #[track_caller]
    pub(crate) fn start(cluster: &Cluster, flags: &[&str]) -> Self {
        let proxy = Proxy::start(cluster.client()).unwrap();
        let replica = Self::behind(proxy, cluster, |command| command.args(flags));
        replica.await_ready();
        replica
    }

    /// Starts a replica behind `proxy`, and does not wait.
    pub(crate) fn behind(
        proxy: Proxy,
        cluster: &Cluster,
        adjust: impl FnOnce(OperatorCommand) -> OperatorCommand,
    ) -> Self {
        let command = Operator::command(BINARY, &proxy.kubeconfig(), cluster.namespace());
        let command = command.plugin_dir(cluster.plugin_dir()).args(["--listen", "127.0.0.1:0"]);
        Self { operator: adjust(command).start().unwrap(), proxy }
    }

    #[track_caller]
    pub(crate) fn await_ready(&self) {
        wait_for_value("readiness", (200, "ok\n".into()), || self.operator.get("/readyz"));
    }

    /// Every request so far that could change an object, Leases aside.
    pub(crate) fn writes(&self) -> Vec<Arc<Request>> {
        self.proxy.requests(&Requests::all().such_that("that write", |request| {
            matches!(request.verb, Verb::Create | Verb::Update | Verb::Patch | Verb::Delete)
                && request.resource != "leases"
        }))
    }

    pub(crate) fn metrics(&self) -> String {
        self.operator.get("/metrics").unwrap().1
    }

    /// The value of a series, such as `leader{lease="tributary"}`, without its prefix.
    pub(crate) fn metric(&self, series: &str) -> Result<f64> {
        let (page, start) = (self.metrics(), format!("tributary_{series} "));
        let value = page.lines().find_map(|line| line.strip_prefix(&start));
        Ok(value.with_context(|| format!("no {series} in:\n{page}"))?.parse()?)
    }

    #[track_caller]
    pub(crate) fn await_metric(&self, series: &str, test: impl Fn(f64) -> bool) {
        wait_for(series, || {
            let value = self.metric(series)?;
            ensure!(test(value), "{value}");
            Ok(())
        });
    }

    pub(crate) fn leads(&self) -> bool {
        self.metric(LEADER).unwrap() == 1.0
    }

    #[track_caller]
    pub(crate) fn await_lead(&self) {
        self.await_metric(LEADER, |held| held == 1.0);
    }
}

const LEADER: &str = r#"leader{lease="tributary"}"#;

/// The Leases in the operator's namespace, by name.
pub(crate) fn leases(cluster: &Cluster) -> Vec<Value> {
    cluster
        .client()
        .resource("coordination.k8s.io/v1", "Lease", cluster.namespace())
        .list()
        .unwrap()
}

/// Writes to the parent of this name.
pub(crate) fn writes_to(parent: &str) -> Requests {
    Requests::patch("parents").named(parent)
}
