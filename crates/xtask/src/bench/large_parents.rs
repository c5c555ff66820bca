//! What a change to one Pod costs under a Service that selects 100 Pods, and under one that selects all.

use std::fs;
use std::ops::Range;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tributary_testkit::{Memory, cargo, parse_yaml};

use super::cluster::{Cluster, PODS_PER_OWNER, owner_name};
use super::contender::{Contender, Programs, Running};
use super::cpu::cpu_time;
use super::report::{MIB, against_target};
use super::trial::{STATUS_TIMEOUT, watch};

const EXAMPLE: &str = "deploy/examples/service-pods/aggregation.yaml";
const SERVICES: &str = "/api/v1/namespaces/default/services";

pub(super) fn measure(programs: &Programs, cluster: &mut Cluster, events: usize) -> Result<()> {
    let mut cel = parse_yaml(&fs::read_to_string(cargo::workspace().join(EXAMPLE))?)?.remove(0);
    cel["spec"]["status"]["minInterval"] = "0s".into();
    let mut health = cel.clone();
    health["spec"]["plugin"] = json!({"builtin": "health", "config": {"condition": "Serving"}});

    let all = cluster.ready.len();
    let mut rows = Vec::new();
    for (name, aggregation) in [("`health`", health), ("The README's `cel`", cel)] {
        eprintln!("bench: {name} over {all} Pods");
        let mut trial = ServiceTrial::start(programs, cluster, &aggregation)?;
        let (_, small) = trial.measure(json!({"app": owner_name(0)}), 0..PODS_PER_OWNER, events)?;
        let every_pod = json!({"app.kubernetes.io/name": "storefront"});
        let (first, large) = trial.measure(every_pod, 0..all, events)?;
        let ratio = large.div_duration_f64(small);
        rows.push(format!(
            "| {name} | {} | {} | {ratio:.2} ({}) | {} | {:.0} |",
            small.as_micros(),
            large.as_micros(),
            against_target(ratio, 3.0),
            first.as_millis(),
            Memory::of(trial.running.id())?.peak as f64 / MIB,
        ));
    }
    println!("\nCPU for a change to one Pod\n");
    println!(
        "| | Under {PODS_PER_OWNER} Pods, µs | Under {all}, µs | Ratio | First computation, ms | Peak MiB |"
    );
    println!("|{}\n{}", " --- |".repeat(6), rows.join("\n"));
    Ok(())
}

struct ServiceTrial<'a> {
    cluster: &'a mut Cluster,
    running: Running,
    labels: Value,
    events: Receiver<(Instant, String)>,
}

impl<'a> ServiceTrial<'a> {
    fn start(programs: &Programs, cluster: &'a mut Cluster, aggregation: &Value) -> Result<Self> {
        let client = cluster.client();
        client.request("DELETE", "/apis/tributary.dev/v1alpha1/aggregations", None)?;
        client.create(aggregation)?;
        Ok(Self {
            labels: aggregation["spec"]["parent"]["selector"]["matchLabels"].clone(),
            events: watch(client, SERVICES)?,
            running: programs.start(Contender::Tributary, &cluster.plane)?,
            cluster,
        })
    }

    /// Returns the CPU time until a new Service over these Pods has its status, and that for a change.
    fn measure(
        &mut self,
        selector: Value,
        pods: Range<usize>,
        events: usize,
    ) -> Result<(Duration, Duration)> {
        let before = cpu_time(self.running.id())?;
        self.cluster.client().create(&json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": "web", "namespace": "default", "labels": self.labels},
            "spec": {"selector": selector, "ports": [{"port": 80}]},
        }))?;
        self.await_count(pods.clone())?;
        let computed = cpu_time(self.running.id())?;
        for event in 0..events {
            // The first Pod is never changed. The stride is a prime, so that all pieces get a turn.
            self.cluster.flip_readiness(1 + event * 7919 % (pods.end - 1))?;
            self.await_count(pods.clone())?;
        }
        let changed = cpu_time(self.running.id())?;
        self.cluster.client().request("DELETE", &format!("{SERVICES}/web"), None)?;
        Ok((computed - before, (changed - computed).div_f64(events as f64)))
    }

    /// Both aggregators begin their messages in this way.
    fn await_count(&self, pods: Range<usize>) -> Result<()> {
        let ready = self.cluster.ready[pods.clone()].iter().filter(|ready| **ready).count();
        let message = format!("\"message\":\"{ready} of {} ", pods.len());
        let log = || self.running.operator().map(|one| one.log_tail()).unwrap_or_default();
        loop {
            let event = self.events.recv_timeout(STATUS_TIMEOUT);
            if event
                .with_context(|| format!("no status has {message}\n{}", log()))?
                .1
                .contains(&message)
            {
                return Ok(());
            }
        }
    }
}
