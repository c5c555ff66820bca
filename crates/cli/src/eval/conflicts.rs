//! Warns of conflicts between the files' Aggregations and Controllers and the other ones in the cluster.

use std::collections::BTreeMap;

use tributary_manifests::Document;
use tributary_reconcile::Claim;

use crate::console::{escape, say};
use crate::definitions;

/// Warns of each `stored` one that would lose a field to a changed one, and of each whose
/// claim is unknown. `stored` must be sorted oldest first, and `given` has those of the files by title.
pub(super) fn warn(stored: &[Document], given: &BTreeMap<String, Document>) {
    let say = |text: String| say!("warning: {}", escape(&text));
    let mut changed = Vec::<Claim>::new();
    for aggregation in stored {
        let name = aggregation.name().unwrap_or_default();
        let (title, rules) =
            (definitions::title(aggregation), definitions::rules(aggregation).ok());
        if let Some(new) = given.get(&title) {
            let before = rules.map(|rules| rules.claim(name));
            let after = definitions::rules(new).ok().map(|rules| rules.claim(name));
            changed.extend(after.filter(|after| Some(after) != before.as_ref()));
            continue;
        }
        for claim in &changed {
            if let Some(part) = rules.as_ref().and_then(|rules| claim.overlap(rules)) {
                say(format!(
                    "{} {} takes {part} from the younger {title}, on any parent that both select",
                    claim.resource_kind, claim.aggregation
                ));
            }
        }
        definitions::unknown_claim(aggregation).into_iter().for_each(say);
    }
}
