//! Turns the flags into the spec of a Rollup.

use anyhow::{Context, anyhow};
use serde::Deserialize;
use tributary_api::{Expectation, GROUP, KindName, RollupPlugin, RollupSpec};
use tributary_client::{Discovery, GroupKind, Key, Kind};
use tributary_reconcile::{Audience, Invalid, Reference, RollupRules, Selection};

use super::args::Args;
use crate::cluster::Reader;

const HEALTH: &str = "health";

/// What the verdict is about.
pub(super) struct Subject {
    /// Such as `Helm release shop`.
    pub(super) title: String,
    pub(super) namespace: String,
    pub(super) rules: RollupRules,
    pub(super) audience: Audience,
    /// Whether the spec names the only kinds that count.
    pub(super) names_its_kinds: bool,
}

impl Subject {
    /// `listed` has the objects of `-f`.
    pub(super) fn new(
        args: &Args,
        listed: Vec<Reference>,
        reader: &Reader,
        discovery: &Discovery,
    ) -> anyhow::Result<Self> {
        let resolve = |name: &str| resolve_kind(name, reader, discovery);
        let (mut spec, mut audience) = (RollupSpec::default(), Audience::User);
        let objects = |references: Vec<Reference>| {
            let placed = references.into_iter().map(|one| one.or_in(Some(&reader.namespace)));
            Some(Selection::Objects(placed.collect()))
        };
        let (title, selection) = if let Some(selector) = &args.selector {
            let title = if selector.is_empty() {
                "All objects".to_owned()
            } else {
                format!("Objects with {selector}")
            };
            (title, Some(Selection::Labels(selector.clone())))
        } else if let Some(name) = &args.helm_release {
            spec.helm_release = Some(name.clone());
            (format!("Helm release {name}"), None)
        } else if args.objects.is_empty() {
            ("Objects of the manifest".to_owned(), objects(listed))
        } else {
            let mut named = Vec::new();
            for (kind, name) in &args.objects {
                let Kind { api_version, kind } = resolve(kind)?;
                named.push(Reference::parse(&api_version, &kind, "", name)?);
            }
            let names: Vec<_> =
                named.iter().map(|one| format!("{} {}", one.kind.kind, one.name)).collect();
            let selection = match stored_rollup(&named, reader)? {
                Some(stored) => {
                    spec = stored;
                    audience = Audience::UserAsRollup;
                    None
                }
                None => objects(named),
            };
            (names.join(", "), selection)
        };

        add_flags(&mut spec, args, resolve)?;
        let rules = match selection {
            Some(selection) => RollupRules::selecting(selection, &spec),
            None => RollupRules::new(&spec),
        };
        Ok(Self {
            title,
            namespace: reader.namespace.clone(),
            rules: rules.map_err(blame_flag)?,
            audience,
            names_its_kinds: !spec.kinds.is_empty(),
        })
    }
}

/// Returns the spec of the one Rollup that is named, if `health` computes it. Any other Rollup is
/// judged as an object, by the conditions that the operator has given it.
fn stored_rollup(named: &[Reference], reader: &Reader) -> anyhow::Result<Option<RollupSpec>> {
    let [Reference { kind, name, .. }] = named else { return Ok(None) };
    if kind.group_kind() != GroupKind::new(GROUP, "Rollup") {
        return Ok(None);
    }
    let Some(rollup) = reader.get(kind, &Key::new(&reader.namespace, name))? else {
        return Ok(None);
    };
    let spec = RollupSpec::deserialize(&rollup.value["spec"])
        .with_context(|| format!("cannot read the spec of Rollup {name}"))?;
    let is_health = spec.plugin.as_ref().is_none_or(|one| one.builtin.as_deref() == Some(HEALTH));
    Ok(is_health.then_some(spec))
}

fn add_flags(
    spec: &mut RollupSpec,
    args: &Args,
    resolve: impl Fn(&str) -> anyhow::Result<Kind>,
) -> anyhow::Result<()> {
    let kind_name = |name: &str| resolve(name).map(|kind| KindName(kind.group_kind().to_string()));
    if !args.kinds.is_empty() {
        let kinds = args.kinds.iter().map(|name| kind_name(name));
        spec.kinds = kinds.collect::<Result<_, _>>().context("--kinds")?;
    }
    for (name, min) in &args.expect {
        spec.expect
            .push(Expectation { kind: kind_name(name).context("--expect")?, min: Some(*min) });
    }
    if let Some(verdict) = &args.unrecognized {
        let plugin = spec.plugin.get_or_insert_with(|| RollupPlugin {
            builtin: Some(HEALTH.to_owned()),
            name: None,
            config: Default::default(),
        });
        plugin.config.insert("unrecognized".to_owned(), verdict.as_str().into());
    }
    Ok(())
}

/// Resolves a name as kubectl does. That takes a request for each API group, so a name that fits
/// only one kind is answered from the discovery at hand.
fn resolve_kind(name: &str, reader: &Reader, discovery: &Discovery) -> anyhow::Result<Kind> {
    let mut fitting = discovery.resources.values().filter(|resource| {
        [&resource.kind.kind, &resource.plural].iter().any(|known| known.eq_ignore_ascii_case(name))
    });
    match (fitting.next(), fitting.next()) {
        (Some(only), None) => Ok(only.kind.clone()),
        _ => reader.resolve(name),
    }
}

fn blame_flag(invalid: Invalid) -> anyhow::Error {
    let flags = [
        ("spec.helmRelease", "--helm-release"),
        ("spec.kinds", "--kinds"),
        ("spec.expect", "--expect"),
    ];
    match flags.iter().find(|(field, _)| invalid.path.starts_with(field)) {
        Some((_, flag)) => anyhow!("{flag}: {}", invalid.cause),
        None => invalid.into(),
    }
}
