//! HealthRules, which judge a kind in the place of what `health` knows of it.

mod check;
mod expressions;
mod transform;
mod verdict;

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tributary_api::{HealthRuleSpec, PluginRef};
use tributary_client::Kind;
use wildmatch::WildMatch;

pub use self::verdict::Level;
use crate::builtin::{CEL, LUA};
use crate::failure::{At, Invalid};
use crate::plugin::Resolver;
use crate::rules::{PluginName, PluginUse};

const WILDCARDS: [char; 2] = ['*', '?'];

/// All the rules of a cluster. A clone shares them.
#[derive(Clone, Default)]
pub struct HealthRules(Arc<[HealthRule]>);

/// One HealthRule. Its plugin is compiled when an object of its kind is first judged.
#[derive(Clone)]
pub struct HealthRule {
    name: String,
    group: Pattern,
    kind: Pattern,
    judge: Result<Judge, Invalid>,
    identity: blake3::Hash,
    resolve: Resolver,
    is_loading: bool,
}

/// What gives a rule's verdicts.
#[derive(Clone)]
enum Judge {
    Cel(PluginUse),
    Lua(PluginUse),
    Statusless,
    Plugin(PluginUse),
}

#[derive(Clone, PartialEq)]
struct Pattern {
    matcher: WildMatch,
    /// Whether it has no wildcard, and then how many other characters it has.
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

    /// Describes each rule that is invalid, or that never judges because another has its kinds.
    pub fn problems(&self) -> Vec<String> {
        let problem = |(at, rule): (usize, &HealthRule)| {
            let name = &rule.name;
            let mut earlier = self.0[..at].iter();
            match earlier.find(|other| other.group == rule.group && other.kind == rule.kind) {
                Some(used) => Some(format!(
                    "HealthRule {name} is not used, because HealthRule {} has the same group and kind",
                    used.name
                )),
                None => rule.error().map(|invalid| format!("HealthRule {name}: {invalid}")),
            }
        };
        self.0.iter().enumerate().filter_map(problem).collect()
    }
}

impl PartialEq for HealthRules {
    fn eq(&self, other: &Self) -> bool {
        let state = |rule: &HealthRule| (rule.identity, rule.is_loading);
        self.0.iter().map(state).eq(other.0.iter().map(state))
    }
}

impl HealthRule {
    /// Reads a spec. An invalid one still makes a rule, which gives its kind the verdict Unknown.
    /// If the rule names a Plugin, `resolve` is asked for it at once and must not block.
    pub fn new(name: &str, spec: &Value, resolve: Resolver) -> Self {
        let judge = HealthRuleSpec::deserialize(spec).at("spec").and_then(Judge::new);
        let used = judge.as_ref().ok().and_then(Judge::plugin);
        let resource = used.filter(|used| matches!(used.name, PluginName::Resource(_)));
        let plugin = resource.map(|used| resolve(used).map(|plugin| plugin.identity()));
        let plugin = plugin.map(|found| found.unwrap_or_else(|error| error.to_string()));
        Self {
            name: name.to_owned(),
            group: Pattern::new(&spec["group"]),
            kind: Pattern::new(&spec["kind"]),
            identity: blake3::hash(json!([name, spec, plugin]).to_string().as_bytes()),
            judge,
            resolve,
            is_loading: false,
        }
    }

    /// Says whether the rule's Plugin is still being loaded.
    pub fn loading(self, is_loading: bool) -> Self {
        Self { is_loading, ..self }
    }

    /// While this is so, the rule's kinds are waited for, or keep the rule that they had.
    pub fn is_loading(&self) -> bool {
        self.is_loading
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
        let literal = text.chars().filter(|c| !WILDCARDS.contains(c)).count();
        Self { matcher: WildMatch::new(text), specificity: (!text.contains(WILDCARDS), literal) }
    }
}

impl Judge {
    fn new(spec: HealthRuleSpec) -> Result<Self, Invalid> {
        let is_allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.' | '*' | '?');
        if !spec.group.chars().all(is_allowed) {
            let cause = "it is not an API group such as example.com or *.example.com";
            return Err(Invalid::new("spec.group", cause));
        }
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '*' | '?');
        if spec.kind.is_empty() || !spec.kind.chars().all(is_allowed) {
            return Err(Invalid::new("spec.kind", "it is neither a kind such as Widget, nor *"));
        }
        let builtin = |name: &str, config: Value| {
            let config = config.as_object().cloned().unwrap_or_default();
            let plugin =
                PluginRef { builtin: Some(name.to_owned()), name: None, config, limits: None };
            PluginUse::new(&plugin, format!("spec.{name}"))
        };
        match (spec.cel, spec.lua, spec.statusless, spec.plugin) {
            (Some(cel), None, false, None) => builtin(CEL, expressions::config(cel)).map(Self::Cel),
            (None, Some(script), false, None) => {
                builtin(LUA, json!({"dialect": "argocd", "script": script})).map(Self::Lua)
            }
            (None, None, true, None) => Ok(Self::Statusless),
            (None, None, false, Some(plugin)) => {
                PluginUse::new(&plugin, "spec.plugin".to_owned()).map(Self::Plugin)
            }
            _ => Err(Invalid::new("spec", "set exactly one of cel, lua, statusless and plugin")),
        }
    }

    fn plugin(&self) -> Option<&PluginUse> {
        match self {
            Self::Cel(used) | Self::Lua(used) | Self::Plugin(used) => Some(used),
            Self::Statusless => None,
        }
    }
}
