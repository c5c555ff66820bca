//! Finds the faults of a rule's `cel` or `lua`, and words them for its author.

use tributary_sandbox::{Export, Subject};

use super::{HealthRule, Judge, expressions};
use crate::check::{Checks, PlanError};
use crate::plugin::ConfiguredPlugin;

impl HealthRule {
    /// Fails if the rule's `cel` or `lua` does not compile. It blocks.
    ///
    /// A `plugin` is not asked, since its answer may depend on a kind that is not known yet.
    pub fn check(&self) -> Result<(), PlanError> {
        let Ok(Judge::Cel(used) | Judge::Lua(used)) = &self.judge else { return Ok(()) };
        let subject = Subject {
            source: Some(String::new()),
            api_version: format!("{}/v1", self.group.matcher),
            kind: self.kind.matcher.to_string(),
        };
        let plugin = ConfiguredPlugin::resolve(used, &*self.resolve)?;
        let checked = Checks::new(Vec::new()).run(&plugin, Export::Transform, &subject);
        checked.map(drop).map_err(|mut error| {
            error.invalid.path.clone_from(&used.path);
            error.invalid.cause = self.reword(&subject.kind, &error.invalid.cause);
            error
        })
    }

    /// The author of a `cel` or `lua` rule has named no plugin, and has no config or limits to edit.
    pub(super) fn reword(&self, kind: &str, message: &str) -> String {
        let Ok(judge @ (Judge::Cel(used) | Judge::Lua(used))) = &self.judge else {
            return message.to_owned();
        };
        let name = &used.name;
        let openings =
            [format!("plugin {name} rejects it, for {kind}: "), format!("{}.config: ", used.path)];
        let message =
            openings.iter().find_map(|opening| message.strip_prefix(opening)).unwrap_or(message);
        let message = message.split(" (a Plugin's limits.").next().unwrap_or(message);
        match judge {
            Judge::Cel(_) => expressions::reword(message),
            _ => message.to_owned(),
        }
    }
}
