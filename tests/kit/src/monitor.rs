//! A real Prometheus that scrapes, and evaluates rules.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::client::items;
use crate::control_plane::{await_ready, free_port, with_free_ports};
use crate::process::{Process, Scratch};
use crate::tools::find_or_install_prometheus;
use crate::wait::wait_for;
use crate::web;

/// What a ServiceMonitor would have Prometheus scrape.
pub struct Scrape<'a> {
    /// The Service's name.
    pub job: &'a str,
    /// The addresses that serve `/metrics`.
    pub targets: &'a [String],
    /// The Service's namespace, which becomes a label of each target.
    pub namespace: &'a str,
    /// Whether a series keeps its own value of a label that its target has too.
    pub honor_labels: bool,
}

/// A Prometheus that scrapes its targets twice a second. It is killed on drop.
pub struct Monitor {
    // Fields drop in this order, so the server stops before its folder is removed.
    _server: Process,
    _dir: Scratch,
    url: String,
}

impl Monitor {
    /// Fails if Prometheus refuses `rules`, which are a rule file's content.
    pub fn start(scrape: &Scrape, rules: &Value) -> Result<Self> {
        let Scrape { job, targets, namespace, honor_labels } = scrape;
        let targets = json!([{"targets": targets, "labels": {"namespace": namespace}}]);
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [
                {"job_name": job, "honor_labels": honor_labels, "static_configs": targets},
            ],
        });
        with_free_ports(|| {
            let (dir, address) = (Scratch::new("monitor")?, format!("127.0.0.1:{}", free_port()?));
            fs::write(dir.join("prometheus.yml"), config.to_string())?;
            fs::write(dir.join("rules.yaml"), rules.to_string())?;
            let mut command = Command::new(find_or_install_prometheus()?);
            command.env_clear().current_dir(dir.join("")).arg("--config.file=prometheus.yml");
            command.args(["--storage.tsdb.path=data", "--web.listen-address", &address]);
            let mut server = Process::spawn(&mut command, dir.join("prometheus.log"))?;
            await_ready("Prometheus", &mut server, |server| {
                ensure!(server.log().contains("ready to receive web"), "it is still starting");
                Ok(())
            })?;
            Ok(Self { _server: server, _dir: dir, url: format!("http://{address}") })
        })
    }

    /// The series that `expression` has now, each with its `metric` and `value`.
    pub fn query(&self, expression: &str) -> Result<Vec<Value>> {
        Ok(items(&self.ask("query", &[("query", expression)])?["result"]).cloned().collect())
    }

    /// The pending and firing alerts, each with its `labels` and `annotations`.
    pub fn alerts(&self) -> Result<Vec<Value>> {
        Ok(items(&self.ask("alerts", &[])?["alerts"]).cloned().collect())
    }

    /// Waits until an alert of this name is pending or firing with these labels, and returns it. A
    /// label that is null must be absent.
    #[track_caller]
    pub fn await_alert(&self, name: &str, labels: &Value) -> Value {
        let is_wanted = |alert: &&Value| {
            let mut wanted = labels.as_object().into_iter().flatten();
            alert["labels"]["alertname"] == name
                && wanted.all(|(label, value)| alert["labels"][label] == *value)
        };
        wait_for(&format!("{name} for {labels}"), || {
            let all = self.alerts()?;
            all.iter().find(is_wanted).cloned().with_context(|| format!("{all:#?}"))
        })
    }

    /// Waits until `expression` has any series, and returns them.
    #[track_caller]
    pub fn await_data(&self, expression: &str) -> Vec<Value> {
        wait_for(expression, || {
            let series = self.query(expression)?;
            ensure!(!series.is_empty(), "there is no series");
            Ok(series)
        })
    }

    fn ask(&self, path: &str, query: &[(&str, &str)]) -> Result<Value> {
        let answer = web::get(&format!("{}/api/v1/{path}", self.url), query)?;
        Ok(serde_json::from_str::<Value>(&answer)?["data"].take())
    }
}
