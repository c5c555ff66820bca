//! HealthRules, which judge a kind in the place of what `health` knows of it.

mod transform;

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tributary_api::{HealthExpressions, HealthRuleSpec, PluginRef};
use tributary_client::Kind;
use wildmatch::WildMatch;

use crate::builtin::{CEL, LUA};
use crate::failure::{At, Invalid};
use crate::plugin::Resolver;
use crate::rules::{PluginName, PluginUse};

/// All the rules of a cluster. A clone shares them.
#[derive(Clone, Default)]
pub struct HealthRules(Arc<[HealthRule]>);

/// One HealthRule. Its plugin is compiled when an object of its kind is first judged.
#[derive(Clone)]
pub struct HealthRule {
    name: String,
    group: Pattern,
    kind: Pattern,
    /// The transform that judges, or `None` for a kind without a status.
    judge: Result<Option<PluginUse>, Invalid>,
    identity: blake3::Hash,
    resolve: Resolver,
}

#[derive(Clone)]
struct Pattern {
    matcher: WildMatch,
    /// Whether it has no `*`, and then how many other characters it has.
    specificity: (bool, usize),
}

impl HealthRules {
    /// Orders the rules so that the most specific comes first: by group, by kind, and then by name.
    pub fn new(mut rules: Vec<HealthRule>) -> Self {
        rules.sort_by_cached_key(|rule| {
            (Reverse((rule.group.specificity, rule.kind.specificity)), rule.name.clone())
        });
        Self(rules.into())
    }

    /// The rule that judges a kind.
    pub fn find(&self, kind: &Kind) -> Option<&HealthRule> {
        self.0.iter().find(|rule| {
            rule.group.matcher.matches(kind.group()) && rule.kind.matcher.matches(&kind.kind)
        })
    }
}

impl PartialEq for HealthRules {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(HealthRule::identity).eq(other.0.iter().map(HealthRule::identity))
    }
}

impl HealthRule {
    /// Reads a spec. An invalid one still makes a rule, which gives its kind the verdict Unknown.
    /// If the rule names a Plugin, `resolve` is asked for it at once and must not block.
    pub fn new(name: &str, spec: &Value, resolve: Resolver) -> Self {
        let judge = HealthRuleSpec::deserialize(spec).at("spec").and_then(judge);
        let resource =
            judge.iter().flatten().find(|used| matches!(used.name, PluginName::Resource(_)));
        let plugin = resource.map(|used| resolve(used).map(|plugin| plugin.identity()));
        let plugin = plugin.map(|found| found.unwrap_or_else(|error| error.to_string()));
        Self {
            name: name.to_owned(),
            group: Pattern::new(&spec["group"]),
            kind: Pattern::new(&spec["kind"]),
            identity: blake3::hash(json!([name, spec, plugin]).to_string().as_bytes()),
            judge,
            resolve,
        }
    }

    /// The resource's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is wrong with the spec, as far as that shows without a plugin.
    pub fn error(&self) -> Option<&Invalid> {
        self.judge.as_ref().err()
    }

    /// Equal for two rules only if they give the same verdicts.
    pub fn identity(&self) -> blake3::Hash {
        self.identity
    }
}

impl Pattern {
    fn new(text: &Value) -> Self {
        let text = text.as_str().unwrap_or_default();
        let literal = text.chars().filter(|c| *c != '*').count();
        Self { matcher: WildMatch::new(text), specificity: (!text.contains('*'), literal) }
    }
}

fn judge(spec: HealthRuleSpec) -> Result<Option<PluginUse>, Invalid> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.*".contains(c);
    if !spec.group.chars().all(is_allowed) {
        let cause = "it is not an API group such as example.com or *.example.com";
        return Err(Invalid::new("spec.group", cause));
    }
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-*".contains(c);
    if spec.kind.is_empty() || !spec.kind.chars().all(is_allowed) {
        return Err(Invalid::new("spec.kind", "it is neither a kind such as Widget, nor *"));
    }
    let builtin = |name: &str, config: Value| PluginRef {
        builtin: Some(name.to_owned()),
        name: None,
        config: config.as_object().cloned().unwrap_or_default(),
        limits: None,
    };
    let (plugin, path) = match (spec.cel, spec.lua, spec.statusless, spec.plugin) {
        (Some(expressions), None, false, None) => (builtin(CEL, cel_config(expressions)), "cel"),
        (None, Some(script), false, None) => {
            (builtin(LUA, json!({"dialect": "argocd", "script": script})), "lua")
        }
        (None, None, true, None) => return Ok(None),
        (None, None, false, Some(plugin)) => (plugin, "plugin"),
        _ => {
            return Err(Invalid::new("spec", "set exactly one of cel, lua, statusless and plugin"));
        }
    };
    PluginUse::new(&plugin, format!("spec.{path}")).map(Some)
}

/// Each expression is a variable of its own. So no user's text is joined to any other, and an
/// expression that fails does harm only if its value is needed.
fn cel_config(expressions: HealthExpressions) -> Value {
    const HEALTH: &str = "cel.bind(verdict, \
        variables.inProgress ? 'Progressing' : variables.failed ? 'Degraded' : \
        variables.current ? 'Healthy' : 'Progressing', \
        {'status': verdict, 'message': verdict == 'Healthy' ? '' : variables.message})";
    let HealthExpressions { current, failed, in_progress, message } = expressions;
    let optional = [
        ("failed", failed, "false"),
        ("inProgress", in_progress, "false"),
        ("message", message, "''"),
    ];
    let mut variables: Map<_, _> = (optional.into_iter())
        .map(|(name, given, default)| (name.to_owned(), given.unwrap_or(default.to_owned()).into()))
        .collect();
    variables.insert("current".to_owned(), current.into());
    json!({"topLevelNames": true, "variables": variables, "fields": {"health": HEALTH}})
}
