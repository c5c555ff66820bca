//! The conformance plugin.

mod calls;
mod pieces;
mod reconcile;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::prometheus::{self, Answer};
use tributary_sdk::{Aggregate, Error, Group, Input, Needs, Object, Output, Result};
use tributary_sdk::{Subject, Transform, log};

#[derive(Deserialize)]
struct Config {
    r#do: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    filter: BTreeMap<String, String>,
    #[serde(default)]
    want: Vec<reconcile::Want>,
    #[serde(default)]
    hold: Vec<reconcile::Hold>,
    #[serde(default)]
    finalized: bool,
}

impl Config {
    fn needs(&self, subject: &Subject) -> Result<Needs> {
        let (version, kind) = (&subject.api_version, &subject.kind);
        match subject.source.as_deref() {
            source if self.r#do == "reject" && self.text == *kind => {
                let source = source.unwrap_or("the parent");
                Err(format!("отказ: {source} is {version} {kind}").into())
            }
            None if self.r#do == "list" => Ok(Needs::fields(["/spec/shown", "/spec/hidden"])),
            None => Ok(Needs::identity()),
            Some("settings") => Ok(Needs::everything()),
            Some(_) => Ok(Needs::fields(["/spec/value"])),
        }
    }

    fn misbehave(&self) -> Error {
        assert!(self.r#do != "crash", "{}", self.text);
        self.text.clone().into()
    }

    fn filter(&self) -> Filter {
        let mut filter = Filter::default();
        filter.cluster = self.filter.get("cluster").cloned();
        filter.namespace = self.filter.get("namespace").cloned();
        filter.name = self.filter.get("name").cloned();
        filter.labels = self.filter.get("labels").cloned();
        filter
    }
}

impl Aggregate for Config {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        self.needs(subject)
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        let text = &self.text;
        let status = |result: Value| Output::status(&json!({"result": result}));
        match &*self.r#do {
            "echo" => {
                let result = json!({
                    "parent": input.parent::<Value>()?["metadata"]["name"],
                    "text": text,
                    "now": input.now(),
                    "groups": describe(input.groups())?,
                });
                Ok(status(result)?.requeue_after(Duration::from_secs(90)))
            }
            "list" => self.report(input, &self.list_children(input)?),
            "call" => status(calls::run(input)?),
            "read" => status(describe(&cache::read(text, self.filter())?)?),
            "query" => match prometheus::query("main", text) {
                Answer::Pending => status("pending".into()),
                Answer::Ready(data) => status(data.parse()?),
                Answer::Failed(cause) => Err(cause.into()),
            },
            "log" => {
                log::debug(format_args!("debug {text}"));
                log::info(format_args!("info {text}"));
                log::warn(format_args!("warn {text}"));
                log::error(format_args!("error {text}"));
                Ok(Output::unchanged())
            }
            _ => Err(self.misbehave()),
        }
    }
}

impl Transform for Config {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        self.needs(subject)
    }

    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        match &*self.r#do {
            "echo" => {
                let mut child: Value = object.parse()?;
                child["text"] = self.text.clone().into();
                Ok(Some(child))
            }
            "log" => {
                log::info(format_args!("info {}", self.text));
                Ok(None)
            }
            _ => Err(self.misbehave()),
        }
    }
}

fn describe(groups: &[Group]) -> Result<Value> {
    let describe = |group: &Group| {
        let objects: Vec<Value> = group.objects()?;
        Ok(json!({
            "source": group.source,
            "cluster": group.cluster,
            "labels": group.cluster_labels,
            "freshness": group.freshness,
            "missing": group.missing,
            "specs": Vec::from_iter(objects.iter().map(|object| &object["spec"])),
        }))
    };
    groups.iter().map(describe).collect()
}

tributary_sdk::export_aggregate!(Config);
tributary_sdk::export_pieces!(Config);
tributary_sdk::export_reconcile!(Config);
tributary_sdk::export_transform!(Config);
