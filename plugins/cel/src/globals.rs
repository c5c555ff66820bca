//! A call's input, as the values that its expressions name.

use std::collections::{BTreeMap, BTreeSet};

use cel::common::value::Val;
use tributary_sdk::cache::{self, Filter};
use tributary_sdk::{Freshness, Group, Input, ReconcileInput, Result};

use crate::failure::explain;
use crate::library;
use crate::lower::CHILDREN;
use crate::object::{Metadata, Object, list, map, string};
use crate::program::Program;

pub(crate) const NAMES: [&str; 4] = ["parent", "sources", "groups", "now"];

pub(crate) struct Globals<'a> {
    parent: Object,
    sources: BTreeMap<&'a str, Vec<Box<dyn Val>>>,
    /// `groups`, and `now` or `children`, which a piece lacks.
    others: Vec<(&'static str, Box<dyn Val>)>,
}

impl<'a> Globals<'a> {
    /// For `aggregate` and `finish`.
    pub(crate) fn of_call(input: &'a Input, program: &'a Program) -> Result<Self> {
        let mut globals = Self::new(input.parent()?, input.groups(), program)?;
        let now = library::timestamp(input.now()).map_err(|error| explain(&error))?;
        globals.others.push(("now", now));
        Ok(globals)
    }

    /// For `reconcile`. `entries` has the names after `children.`, if `children` is read at all.
    pub(crate) fn of_controller(
        input: &'a ReconcileInput,
        program: &'a Program,
        entries: Option<&BTreeSet<String>>,
    ) -> Result<Self> {
        let mut globals = Self::new(input.parent()?, input.source_groups(), program)?;
        if let Some(named) = entries {
            let entries = input.child_groups();
            check_entries(named, entries)?;
            let home = globals.parent.identity().metadata.namespace;
            let by_key =
                |entry: &Group| Ok((entry.source.clone(), children(entry, home.as_deref())?));
            let entries: Vec<_> = entries.iter().map(by_key).collect::<Result<_>>()?;
            globals.others.push((CHILDREN, Box::new(map(entries))));
        }
        Ok(globals)
    }

    fn new(parent: tributary_sdk::Object, all: &'a [Group], program: &'a Program) -> Result<Self> {
        let (mut sources, mut groups) = (BTreeMap::<&str, Vec<_>>::new(), Vec::new());
        for group in all {
            let objects = objects(group)?;
            sources.entry(&group.source).or_default().extend_from_slice(&objects);
            groups.push(describe(group, objects));
        }
        // A source has no group for a parent that is placed in no cluster. Only the host can tell
        // that from a misspelt name, which must not pass for an empty list.
        for name in &program.sources {
            if !sources.contains_key(&**name)
                && cache::read(name, Filter::default().name("")).is_ok()
            {
                sources.insert(name, Vec::new());
            }
        }
        Ok(Self { parent: Object::new(parent)?, sources, others: vec![("groups", list(groups))] })
    }

    /// For `summarize`. Every source that the program names is there, declared or not.
    pub(crate) fn of_piece(piece: &'a Input, program: &'a Program) -> Result<Self> {
        let mut sources: BTreeMap<&str, Vec<_>> =
            program.sources.iter().map(|name| (&**name, Vec::new())).collect();
        for group in piece.groups() {
            sources.entry(&group.source).or_default().extend(objects(group)?);
        }
        Ok(Self { parent: Object::new(piece.parent()?)?, sources, others: Vec::new() })
    }

    pub(crate) fn parent(&self) -> &dyn Val {
        &self.parent
    }

    pub(crate) fn has_source(&self, name: &str) -> bool {
        self.sources.contains_key(name)
    }

    pub(crate) fn into_values<'n>(self) -> Vec<(&'n str, Box<dyn Val>)> {
        let sources = map(self.sources.into_iter().map(|(name, objects)| (name, list(objects))));
        let mut values = self.others;
        values.push(("parent", Box::new(self.parent)));
        values.push(("sources", Box::new(sources)));
        values
    }
}

fn objects(group: &Group) -> Result<Vec<Box<dyn Val>>> {
    let mut objects = Vec::<Box<dyn Val>>::new();
    for object in group.objects()? {
        objects.push(Box::new(Object::new(object)?));
    }
    Ok(objects)
}

/// A `check` is not told which entries there are, so a misspelt one shows only in a call.
fn check_entries(named: &BTreeSet<String>, entries: &[Group]) -> Result<(), String> {
    let declared: Vec<_> = entries.iter().map(|entry| &*entry.source).collect();
    match named.iter().find(|name| !declared.contains(&name.as_str())) {
        Some(name) => Err(format!(
            "children.{name:.64}: the Controller's children have no such entry; they are: {}",
            declared.join(", ")
        )),
        None => Ok(()),
    }
}

/// A map from the children's names, which have `NAMESPACE/` in front outside the parent's `home`.
fn children(entry: &Group, home: Option<&str>) -> Result<Box<dyn Val>> {
    let mut children = Vec::<(_, Box<dyn Val>)>::new();
    for child in entry.objects()? {
        let child = Object::new(child)?;
        let Metadata { namespace, name } = child.identity().metadata;
        let name = name.unwrap_or_default();
        let key = match namespace {
            Some(namespace) if home.is_none() => format!("{namespace}/{name}"),
            _ => name,
        };
        children.push((key, Box::new(child)));
    }
    Ok(Box::new(map(children)))
}

fn describe(group: &Group, objects: Vec<Box<dyn Val>>) -> Box<dyn Val> {
    let freshness = match group.freshness {
        Freshness::Current => "current",
        Freshness::Stale => "stale",
        Freshness::Unknown => "unknown",
        Freshness::Absent => "absent",
    };
    let labels = map(group.cluster_labels.iter().map(|(key, value)| (key, string(value))));
    Box::new(map([
        ("source", string(&group.source)),
        ("cluster", string(&group.cluster)),
        ("clusterLabels", Box::new(labels)),
        ("freshness", string(freshness)),
        ("missing", list(group.missing.iter().map(string))),
        ("objects", list(objects)),
    ]))
}
