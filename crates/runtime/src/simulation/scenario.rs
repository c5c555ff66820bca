//! The Aggregation or the Controller under test, and how the server and the network behave.

use serde_json::{Value, json};
use tributary_api::MatchBy;
use tributary_reconcile::{PieceSizes, Rules};

use super::children::policy::Policy;
use super::object::{API_VERSION, Kind, Object};
use super::random::{one_in, pick};

#[derive(Clone, Copy, Debug)]
pub(super) struct Scenario {
    /// With this, the spec is a Controller's.
    pub(super) policy: Option<Policy>,
    pub(super) by: MatchBy,
    /// How grandchildren belong to children, if there are any.
    pub(super) via: Option<MatchBy>,
    pub(super) cross_namespace: bool,
    pub(super) required: bool,
    /// Whether the Aggregation lists its namespaces, so that each has its own stores.
    pub(super) lists_namespaces: bool,
    /// For each kind: whether it has a selector, and whether it has a transform.
    pub(super) selected: [bool; 3],
    pub(super) transformed: [bool; 3],
    /// How the children are divided, if the aggregator exports `pieces`.
    pub(super) pieces: Option<PieceSizes>,

    pub(super) fields: Fields,
    pub(super) conditions: bool,
    pub(super) annotation: bool,
    pub(super) min_interval: &'static str,
    pub(super) settle_for: &'static str,
    pub(super) unknown_after: Option<&'static str>,

    /// Whether other stores share the Aggregation's informers.
    pub(super) neighbours: bool,
    /// Whether an older Aggregation claims the parents that have the label `rival`.
    pub(super) rival: bool,

    pub(super) subresource: bool,
    /// Whether the schema lacks `status.peak`, so that the server prunes it.
    pub(super) prunes: bool,
    pub(super) versions: Versions,
    /// The longest delay of a request, an event or a job, in milliseconds.
    pub(super) lag: u64,
    /// The percentage of requests and transforms that fail.
    pub(super) fault_percent: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fields {
    None,
    Named,
    Nested,
    WholeStatus,
    /// A Controller's: one field from its plugin, and two from `health`.
    Health,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Versions {
    Rising,
    /// etcd is restored once, and versions go back.
    Restored,
    /// Versions are not decimal numbers, so they cannot be ordered.
    Opaque,
}

impl Scenario {
    /// A typical Aggregation, with no delays and no faults.
    pub(super) const PLAIN: Self = Self {
        policy: None,
        by: MatchBy::Label,
        via: None,
        cross_namespace: false,
        required: false,
        lists_namespaces: false,
        selected: [false; 3],
        transformed: [false; 3],
        pieces: None,
        fields: Fields::Named,
        conditions: true,
        annotation: false,
        min_interval: "1s",
        settle_for: "0",
        unknown_after: None,
        neighbours: false,
        rival: false,
        subresource: true,
        prunes: false,
        versions: Versions::Rising,
        lag: 0,
        fault_percent: 0,
    };

    pub(super) fn random_aggregation() -> Self {
        use MatchBy::*;
        let by = pick(&[Field, Owner, Label, Name, Selector, All, Lookup]);
        let fields = pick(&[Fields::None, Fields::Named, Fields::Nested, Fields::WholeStatus]);
        let shares = fields != Fields::WholeStatus;
        Self {
            policy: None,
            by,
            via: (by != Lookup && one_in(5)).then(|| pick(&[Field, Owner, Label, Selector])),
            cross_namespace: one_in(8),
            required: matches!(by, Owner | Label | Name | All) && one_in(3),
            lists_namespaces: one_in(8),
            selected: [one_in(2), one_in(4), one_in(4)],
            transformed: [one_in(3), one_in(2), one_in(3)],
            pieces: one_in(2).then(|| PieceSizes {
                whole: pick(&[0, 0, 1]),
                piece: pick(&[1, 2]),
                merge: 2,
            }),
            fields,
            conditions: fields == Fields::None || shares && one_in(2),
            annotation: shares && one_in(4),
            min_interval: pick(&["0", "100ms", "1s"]),
            settle_for: pick(&["0", "0", "300ms", "3s"]),
            unknown_after: pick(&[Some("1s"), Some("20s"), None]),
            neighbours: one_in(3),
            rival: one_in(6),
            subresource: !one_in(4),
            prunes: one_in(8),
            versions: match fastrand::u8(..8) {
                0 => Versions::Restored,
                1 => Versions::Opaque,
                _ => Versions::Rising,
            },
            lag: pick(&[20, 150, 150, 600]),
            fault_percent: pick(&[0, 5, 20]),
        }
    }

    pub(super) fn random_controller() -> Self {
        let any = Self::random_aggregation();
        Self {
            policy: Some(Policy::random()),
            fields: Fields::Health,
            selected: [one_in(4), false, false],
            lists_namespaces: any.lists_namespaces,
            min_interval: any.min_interval,
            unknown_after: any.unknown_after,
            versions: any.versions,
            lag: any.lag,
            fault_percent: any.fault_percent,
            ..Self::PLAIN
        }
    }

    pub(super) fn kinds(&self) -> &'static [Kind] {
        let has_third = self.via.is_some() || self.policy.is_some_and(|policy| policy.has_source);
        &Kind::ALL[..if has_third { 3 } else { 2 }]
    }

    pub(super) fn selects(&self, object: &Object) -> bool {
        !self.selected[object.id.kind as usize] || object.labels.get("managed") == Some("yes")
    }

    pub(super) fn transforms(&self, kind: Kind) -> bool {
        self.transformed[kind as usize]
    }

    /// Each owned field's pointer in the plugin's result, and its pointer in the parent.
    pub(super) fn owned_fields(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let fields: &[_] = match self.fields {
            Fields::None => &[],
            Fields::Named => &[("/members", "/status/members"), ("/peak", "/status/peak")],
            Fields::Nested => &[("/members", "/status/in/members"), ("/peak", "/status/in/peak")],
            Fields::WholeStatus => &[("", "/status")],
            Fields::Health => &[
                ("/stamp", "/status/stamp"),
                ("/healthy", "/status/healthy"),
                ("/total", "/status/total"),
            ],
        };
        let annotation = self.annotation.then_some(("/summary", "/metadata/annotations/summary"));
        fields.iter().copied().chain(annotation)
    }

    /// The owned entries of a shared list of conditions.
    pub(super) fn condition_types(&self) -> &'static [&'static str] {
        match self.fields {
            _ if !self.conditions => &[],
            Fields::Health => &["Ready"],
            _ => &["Ready", "Empty"],
        }
    }

    pub(super) fn belongs_to_rival(&self, parent: &Object) -> bool {
        self.rival && parent.labels.get("rival") == Some("yes")
    }

    pub(super) fn rules(&self) -> Rules {
        match self.policy {
            Some(policy) => policy.rules(self.spec()),
            None => Rules::new(&serde_json::from_value(self.spec()).unwrap()).unwrap(),
        }
    }

    pub(super) fn rival_rules(&self) -> Rules {
        let mut spec = self.spec();
        spec["parent"]["selector"]["matchLabels"]["rival"] = "yes".into();
        spec["parent"]["transforms"] = json!([]);
        spec["sources"] = json!([]);
        Rules::new(&serde_json::from_value(spec).unwrap()).unwrap()
    }

    fn spec(&self) -> Value {
        let mut parent = self.scope(Kind::Parent);
        if self.lists_namespaces {
            parent["namespaces"] = json!(["a", "b"]);
        }
        let mut sources = vec![self.source(Kind::Child, self.by)];
        sources[0]["required"] = self.required.into();
        if let Some(by) = self.via {
            sources.push(self.source(Kind::Grandchild, by));
            sources[1]["match"]["via"] = Kind::Child.name().into();
        }
        let fields = self.owned_fields().map(|(from, to)| match to.strip_prefix("/status") {
            Some("") => json!("*"),
            Some(name) if name == from => json!(name[1..]),
            _ => json!({"from": from, "to": to}),
        });
        json!({
            "parent": parent,
            "sources": sources,
            "plugin": {"name": "aggregator"},
            "status": {
                "fields": fields.collect::<Value>(),
                "conditions": self.condition_types(),
                "minInterval": self.min_interval,
                "settleFor": self.settle_for,
                "unknownAfter": self.unknown_after,
            },
        })
    }

    fn scope(&self, kind: Kind) -> Value {
        let mut scope = json!({"apiVersion": API_VERSION, "kind": kind.name()});
        if self.selected[kind as usize] {
            scope["selector"] = json!({"matchLabels": {"managed": "yes"}});
        }
        if self.transforms(kind) {
            scope["transforms"] = json!([{"name": "transform"}]);
        }
        scope
    }

    fn source(&self, kind: Kind, by: MatchBy) -> Value {
        let mut source = self.scope(kind);
        source["name"] = kind.name().into();
        source["crossNamespace"] = self.cross_namespace.into();
        source["match"] = match by {
            MatchBy::Field => json!({"by": by, "parent": "/spec/selector/of", "child": "/spec/of"}),
            MatchBy::Label => json!({"by": by, "label": "of"}),
            _ => json!({"by": by}),
        };
        source
    }
}
