//! Parses a test case. Users keep these files, so the meaning of version 1 must never change.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use tributary_manifests::{Document, Error};

use super::expectation::Expectation;
use crate::time::whole_seconds;

const DEFAULT_NOW: &str = "2026-01-01T00:00:00Z";

pub(super) struct Case {
    pub(super) document: Document,
    pub(super) name: Option<String>,
    pub(super) aggregation: Option<String>,
    pub(super) controller: Option<String>,
    pub(super) config: Option<Map<String, Value>>,
    pub(super) task: Task,
    pub(super) expect: Expectation,
}

pub(super) enum Task {
    Aggregate(AggregateInput),
    Transform { object: Document, source: Option<String> },
}

/// Everything that a parent's result depends on, apart from the Aggregation or the Controller.
pub(super) struct AggregateInput {
    pub(super) parent: Document,
    pub(super) objects: Vec<Document>,
    pub(super) clusters: Vec<MemberInput>,
    pub(super) answers: Vec<Document>,
    pub(super) now: Timestamp,
}

pub(super) struct MemberInput {
    pub(super) name: String,
    /// The member's entry under `clusters`, which has its `labels`.
    pub(super) entry: Document,
    /// A member that has never been listed has `None`.
    pub(super) objects: Option<Vec<Document>>,
    pub(super) is_stale: bool,
}

impl AggregateInput {
    /// Returns the objects of every cluster, without the parent.
    pub(super) fn all_objects(&self) -> impl Iterator<Item = &Document> {
        let in_members = self.clusters.iter().flat_map(|member| member.objects.iter().flatten());
        self.objects.iter().chain(in_members)
    }
}

/// The fields of a case. The ignored ones are read from the document, which keeps their nulls and
/// line numbers.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the fields are named to be accepted")]
struct Fields {
    version: Option<IgnoredAny>,
    name: Option<String>,
    aggregation: Option<String>,
    controller: Option<String>,
    config: Option<Map<String, Value>>,
    parent: Option<IgnoredAny>,
    objects: Option<Vec<IgnoredAny>>,
    clusters: Option<BTreeMap<String, ClusterFields>>,
    answers: Option<Vec<IgnoredAny>>,
    now: Option<String>,
    transform: Option<IgnoredAny>,
    source: Option<String>,
    expect: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "the fields are named to be accepted")]
struct ClusterFields {
    labels: Option<BTreeMap<String, String>>,
    objects: Option<Vec<IgnoredAny>>,
    stale: Option<bool>,
}

impl Case {
    pub(super) fn read(document: &Document) -> Result<Self, Error> {
        check_version(document)?;
        document.check_fields_are_unique("start each case with a `---` line")?;
        let Fields { name, aggregation, controller, config, now, source, .. } =
            crate::deserialize::parse(document)?;
        if aggregation.is_some() && controller.is_some() {
            return Err(
                document.error_at("controller", "set only one of aggregation and controller")
            );
        }
        let refuse = |fields: &[&str], with: &str| {
            let found = fields.iter().find(|field| !document.value[**field].is_null());
            found
                .map_or(Ok(()), |field| Err(document.error_at(field, format!("it needs `{with}`"))))
        };
        let task = match (document.part("parent"), document.part("transform")) {
            (Some(parent), None) => {
                refuse(&["source"], "transform")?;
                Task::Aggregate(AggregateInput {
                    parent: one_object(parent)?,
                    objects: document.part("objects").map(objects).transpose()?.unwrap_or_default(),
                    clusters: clusters(document)?,
                    answers: document.part("answers").map_or(Ok(Vec::new()), Document::maps)?,
                    now: time(document, now.as_deref().unwrap_or(DEFAULT_NOW))?,
                })
            }
            (None, Some(object)) => {
                refuse(&["objects", "clusters", "answers", "now"], "parent")?;
                Task::Transform { object: one_object(object)?, source }
            }
            _ => return Err(document.error_at("", "set exactly one of parent and transform")),
        };
        let expect = Expectation::read(document, matches!(task, Task::Transform { .. }))?;
        Ok(Self { document: document.clone(), name, aggregation, controller, config, task, expect })
    }

    /// Returns whether `--run` selects this case. The folders above `tests` are searched only for a
    /// text with a `/`, since they would match every case or none.
    pub(super) fn matches_filter(&self, text: &str, tests: &Path) -> bool {
        let (origin, folder) = (self.document.origin(), tests.display().to_string());
        origin.strip_prefix(&folder).unwrap_or(&origin).contains(text)
            || text.contains('/') && origin.contains(text)
            || self.name.as_ref().is_some_and(|name| name.contains(text))
    }

    /// Returns every object that a plugin could be shown.
    pub(super) fn objects(&self) -> Vec<&Document> {
        match &self.task {
            Task::Transform { object, .. } => vec![object],
            Task::Aggregate(input) => input.all_objects().chain([&input.parent]).collect(),
        }
    }
}

/// Runs before the fields are parsed, so that those of a later version are not reported as
/// misspelt.
fn check_version(document: &Document) -> Result<(), Error> {
    let cause = match &document.value["version"] {
        _ if !document.value.is_object() => {
            return Err(document.error_at("", "expected a case, which is a map"));
        }
        version if *version == 1 => return Ok(()),
        Value::Null => "it is missing; a case starts with `version: 1`".to_owned(),
        later if later.as_u64() > Some(1) => {
            format!("this release reads version 1; upgrade tributary to read version {later}")
        }
        _ => "expected the number 1".to_owned(),
    };
    Err(document.error_at("version", cause))
}

fn objects(list: Document) -> Result<Vec<Document>, Error> {
    let objects = list.objects()?;
    objects
        .iter()
        .try_for_each(|object| object.check_fields_are_unique("start each object with a `-`"))?;
    Ok(objects)
}

fn one_object(part: Document) -> Result<Document, Error> {
    let not_one = part.error_at("", "expected one object");
    let [object] = objects(part)?.try_into().map_err(|_| not_one)?;
    Ok(object)
}

fn clusters(case: &Document) -> Result<Vec<MemberInput>, Error> {
    let Some(all) = case.part("clusters") else { return Ok(Vec::new()) };
    all.check_fields_are_unique("give each cluster its own name")?;
    let cluster = |name: &String| {
        let empty = || all.error_at(name, "expected a map, such as {objects: []}");
        let entry = all.part(name).ok_or_else(empty)?;
        Ok(MemberInput {
            name: name.clone(),
            objects: entry.part("objects").map(objects).transpose()?,
            is_stale: entry.value["stale"] == true,
            entry,
        })
    };
    all.value.as_object().into_iter().flat_map(Map::keys).map(cluster).collect()
}

fn time(case: &Document, text: &str) -> Result<Timestamp, Error> {
    let time = text.parse().and_then(whole_seconds);
    time.map_err(|_| case.error_at("now", format!("expected a time such as {DEFAULT_NOW}")))
}
