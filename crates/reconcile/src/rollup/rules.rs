//! A Rollup's validated spec.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tributary_api::{GROUP, PluginRef, RollupPlugin, RollupSpec};
use tributary_client::{GroupKind, Selector};

use crate::builtin::{CEL, HEALTH, LUA};
use crate::dynamic::{KindFilter, KindPattern};
use crate::failure::{At, Invalid, at_most};
use crate::inventory::Reference;
use crate::rules::{PluginUse, is_label, parse_kind};

pub(super) const DEFAULT_SETTLE_FOR: Duration = Duration::from_secs(2);

/// Which objects make up an application.
#[derive(Clone, Debug)]
pub enum Selection {
    /// Those of the namespace that have these labels.
    Labels(Selector),
    /// Those that this object lists.
    InventoryOf(Reference),
    /// Those in the manifest of this release.
    HelmRelease(String),
    /// These themselves, and all that they list if they have an inventory.
    Objects(Vec<Reference>),
}

/// A Rollup's validated spec.
#[derive(Clone, Debug)]
pub struct RollupRules {
    /// Its children.
    pub selection: Selection,
    /// The plugin that computes its status.
    pub plugin: PluginUse,
    /// How long results must have a condition as `True` before it is written as `True`.
    pub settle_for: Duration,
    pub(super) kinds: Arc<KindFilter>,
    pub(super) expect: Vec<(KindPattern, usize)>,
    pub(super) service_account: Option<String>,
}

impl RollupRules {
    /// Validates a spec. This repeats the CRD's rules, because no server has checked a spec that
    /// comes from a file.
    pub fn new(spec: &RollupSpec) -> Result<Self, Invalid> {
        let selection = match (&spec.selector, &spec.inventory_of, &spec.helm_release) {
            (Some(selector), None, None) => {
                Selection::Labels(Selector::from_json(&json!(selector)).at("spec.selector")?)
            }
            (None, Some(owner), None) => {
                parse_kind(&owner.api_version, &owner.kind, "spec.inventoryOf")?;
                let reference = Reference::parse(&owner.api_version, &owner.kind, "", &owner.name);
                Selection::InventoryOf(reference.at("spec.inventoryOf.name")?)
            }
            (None, None, Some(name)) => {
                Selection::HelmRelease(parse_name(name, "spec.helmRelease")?)
            }
            _ => {
                let cause = "set exactly one of selector, inventoryOf and helmRelease";
                return Err(Invalid::new("spec", cause));
            }
        };
        Self::selecting(selection, spec)
    }

    /// Like [`new`](Self::new), with this selection in the place of the spec's own.
    pub fn selecting(selection: Selection, spec: &RollupSpec) -> Result<Self, Invalid> {
        let mut kinds = KindFilter::default();
        kinds.namespaced_only = true;
        kinds.include(&spec.kinds, "spec.kinds")?;
        // A Rollup that judged itself, or one that judges it, would wait for ever.
        if !matches!(selection, Selection::Objects(_)) {
            kinds.exclude_always(&GroupKind::new(GROUP, "Rollup"));
        }
        at_most(64, &spec.expect, "spec.expect")?;
        let expect = spec.expect.iter().enumerate().map(|(at, expected)| {
            let kind = KindPattern::parse(&expected.kind, format!("spec.expect[{at}].kind"))?;
            match usize::try_from(expected.min.unwrap_or(1)) {
                Ok(min @ 1..) => Ok((kind, min)),
                _ => Err(Invalid::new(format!("spec.expect[{at}].min"), "it must be at least 1")),
            }
        });
        let account = spec.service_account_name.as_ref();
        let settle_for = spec.settle_for.as_ref().map(|text| text.parse());
        Ok(Self {
            selection,
            plugin: plugin(spec.plugin.clone())?,
            settle_for: settle_for.transpose().at("spec.settleFor")?.unwrap_or(DEFAULT_SETTLE_FOR),
            kinds: Arc::new(kinds),
            expect: expect.collect::<Result<_, _>>()?,
            service_account: account
                .map(|name| parse_name(name, "spec.serviceAccountName"))
                .transpose()?,
        })
    }
}

/// The name goes into a command that someone will paste into a shell.
fn parse_name(name: &str, path: &str) -> Result<String, Invalid> {
    if name.len() > 253 || !name.split('.').all(is_label) {
        return Err(Invalid::new(path, "it may have only lower-case letters, digits, `-` and `.`"));
    }
    Ok(name.to_owned())
}

pub(super) fn plugin(given: Option<RollupPlugin>) -> Result<PluginUse, Invalid> {
    let default = || RollupPlugin {
        builtin: Some(HEALTH.to_owned()),
        name: None,
        config: Default::default(),
    };
    let RollupPlugin { builtin, name, mut config } = given.unwrap_or_else(default);
    match builtin.as_deref() {
        Some(HEALTH) => _ = config.entry("unrecognized").or_insert("Unknown".into()),
        Some(CEL | LUA) | None => {}
        Some(_) => {
            return Err(Invalid::new("spec.plugin.builtin", "it must be health, cel or lua"));
        }
    }
    PluginUse::new(&PluginRef { builtin, name, config, limits: None }, "spec.plugin".to_owned())
}
