//! The conformance aggregator, in pieces.

use std::time::Duration;

use serde_json::{Value, json};
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::{Input, Needs, Output, Pieces, Result};

use crate::Config;

impl Pieces for Config {
    type Partial = Vec<Value>;

    fn check_pieces(&self) -> Result<Needs> {
        if self.r#do != "list" {
            return Err(format!("целиком: {}", self.r#do).into());
        }
        Ok(Needs::fields(["/spec/shown"]))
    }

    fn summarize(&self, piece: &Input) -> Result<Vec<Value>> {
        self.fail_if_named("summarize")?;
        let parent: Value = piece.parent()?;
        if parent["spec"].get("hidden").is_some() || piece.now() != "1970-01-01T00:00:00Z" {
            return Err("summarize is shown too much".into());
        }
        self.list_children(piece)
    }

    fn merge(&self, partials: Vec<Vec<Value>>) -> Result<Vec<Value>> {
        self.fail_if_named("merge")?;
        Ok(partials.join(&json!(self.text)))
    }

    fn finish(&self, input: &Input, partial: Vec<Value>) -> Result<Output> {
        self.fail_if_named("finish")?;
        self.report(input, &partial)
    }
}

impl Config {
    fn fail_if_named(&self, step: &str) -> Result<()> {
        if self.text == step {
            return Err(format!("ошибка в {step}").into());
        }
        Ok(())
    }

    pub(crate) fn list_children(&self, input: &Input) -> Result<Vec<Value>> {
        let parent: Value = input.parent()?;
        let mut entries = Vec::new();
        for group in input.groups() {
            for child in group.objects::<Value>()? {
                entries.push([json!({
                    "source": group.source,
                    "cluster": group.cluster,
                    "labels": group.cluster_labels,
                    "freshness": group.freshness,
                    "value": child["spec"]["value"],
                    "shown": parent["spec"]["shown"],
                })]);
            }
        }
        Ok(entries.join(&json!(self.text)))
    }

    pub(crate) fn report(&self, input: &Input, children: &[Value]) -> Result<Output> {
        let missing: Vec<_> = input.groups().iter().map(|group| &group.missing).collect();
        let result = json!({
            "children": children,
            "hidden": input.parent::<Value>()?["spec"]["hidden"],
            "text": self.text,
            "now": input.now(),
            "missing": missing,
            "settings": cache::read("settings", Filter::default())?[0].objects::<Value>()?.len(),
        });
        Ok(Output::status(&json!({"result": result}))?.requeue_after(Duration::from_secs(90)))
    }
}
