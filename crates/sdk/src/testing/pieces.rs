//! Runs an aggregator in pieces, as the host does for a large parent.

use serde_json::Value;

use super::{Case, Outcome, parse};
use crate::host::{self, Imports};
use crate::{Group, Input, Needs, Object, Pieces, Result, pieces};

/// The fields of a parent that the host shows whatever a plugin asks for.
const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

impl Case {
    /// Calls the aggregator on pieces of `size` children, and merges their partial results three at
    /// a time. For every size, the outcome should be that of [`run`](Self::run).
    ///
    /// It fails wherever the host would compute the parent whole instead.
    pub fn run_in_pieces(&self, plugin: &impl Pieces, size: usize) -> Result<Outcome> {
        let partial = host::with(Imports::default(), || self.partial(plugin, size.max(1)))?;
        let mut input = self.input.clone();
        input.groups.iter_mut().for_each(|group| group.objects = "[]".into());
        let finish = || pieces::finish(plugin, &input, &partial);
        let output = host::with(self.imports.clone(), finish)?;
        Ok(Outcome { status: parse(output.status)?, requeue_after: output.requeue_after })
    }

    fn partial(&self, plugin: &impl Pieces, size: usize) -> Result<String> {
        let parent = select(self.input.parent()?, &plugin.check_pieces()?).to_string();
        let mut children = Vec::new();
        for group in &self.input.groups {
            children.extend(group.objects::<Object>()?.into_iter().map(|child| (group, child)));
        }
        let summarize = |piece: &[(&Group, Object)]| {
            let groups = piece.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).map(|run| {
                let texts: Vec<_> = run.iter().map(|(_, child)| child.json()).collect();
                let objects = format!("[{}]", texts.join(","));
                Group { objects, missing: Vec::new(), ..run[0].0.clone() }
            });
            let now = "1970-01-01T00:00:00Z".into();
            let piece = Input { parent: parent.clone(), groups: groups.collect(), now };
            pieces::summarize(plugin, &piece)
        };
        let mut partials: Vec<_> = children.chunks(size).map(summarize).collect::<Result<_>>()?;
        while partials.len() > 1 {
            let merge = |run: &[String]| match run {
                [only] => Ok(only.clone()),
                run => pieces::merge(plugin, run),
            };
            partials = partials.chunks(3).map(merge).collect::<Result<_>>()?;
        }
        partials.pop().ok_or_else(|| "a parent with no children is computed whole".into())
    }
}

/// Cuts a parent down to what `summarize` gets of it.
fn select(mut parent: Value, needs: &Needs) -> Value {
    if let Some(pointers) = needs.pointers() {
        let unescape = |segment: &str| segment.replace("~1", "/").replace("~0", "~");
        let pointers = pointers.iter().map(String::as_str).chain(IDENTITY);
        let paths: Vec<Vec<_>> =
            pointers.map(|pointer| pointer.split('/').skip(1).map(unescape).collect()).collect();
        retain(&mut parent, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>());
    }
    parent
}

/// Removes what no path leads to, and tells whether any leads to the value itself.
fn retain(value: &mut Value, paths: &[&[String]]) -> bool {
    if paths.is_empty() || paths.iter().any(|path| path.is_empty()) {
        return !paths.is_empty();
    }
    let below = |key: &str| -> Vec<_> {
        let matching = paths.iter().filter(|path| path[0] == key || path[0] == "*");
        matching.map(|path| &path[1..]).collect()
    };
    match value {
        Value::Object(members) => members.retain(|key, member| retain(member, &below(key))),
        Value::Array(elements) => {
            for (index, element) in elements.iter_mut().enumerate() {
                if !retain(element, &below(&index.to_string())) {
                    *element = Value::Null;
                }
            }
        }
        _ => {}
    }
    true
}
