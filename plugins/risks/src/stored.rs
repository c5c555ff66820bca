//! The verdicts and times that an earlier call left on the parent. They are the plugin's only
//! memory, and an entry that cannot be read is as good as none.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tributary_sdk::{Condition, Conditions};

use crate::recommendation::RECOMMENDED;
use crate::rules::APPLIES;
use crate::updates::{Identity, Release, Risk};

pub(crate) struct Stored<'a>(BTreeMap<Identity, StoredUpdate<'a>>);

pub(crate) struct StoredUpdate<'a> {
    pub(crate) recommended: Option<Condition<'a>>,
    risks: Vec<(Risk, Option<Condition<'a>>)>,
}

impl<'a> Stored<'a> {
    pub(crate) fn new(list: &'a Value) -> Self {
        let updates = elements(list).filter_map(|update| {
            let identity = Release::deserialize(&update["release"]).ok()?.identity();
            let risks = elements(&update["risks"])
                .filter_map(|risk| Some((Risk::deserialize(risk).ok()?, condition(risk, APPLIES))))
                .collect();
            Some((identity, StoredUpdate { recommended: condition(update, RECOMMENDED), risks }))
        });
        Self(updates.collect())
    }

    pub(crate) fn update(&self, release: &Release) -> Option<&StoredUpdate<'a>> {
        self.0.get(&release.identity())
    }

    /// The last verdict on these very rules, under any release and any name.
    pub(crate) fn verdict(&self, rules: &[Value]) -> Option<&Condition<'a>> {
        let mut risks = self.0.values().flat_map(|update| &update.risks);
        risks.find_map(|(risk, applies)| applies.as_ref().filter(|_| risk.rules() == rules))
    }
}

impl<'a> StoredUpdate<'a> {
    /// The condition that this risk had, even if it has been edited since.
    pub(crate) fn applies(&self, risk: &Risk) -> Option<&Condition<'a>> {
        let same = self.risks.iter().find(|(old, _)| old == risk);
        same.or_else(|| self.risks.iter().find(|(old, _)| old.name == risk.name))?.1.as_ref()
    }

    /// Whether it has exactly these risks, and no verdict on any one of them.
    pub(crate) fn is_only_verdict_on(&self, risks: &[Risk]) -> bool {
        self.risks.iter().map(|(risk, _)| risk).eq(risks)
            && self.risks.iter().all(|(_, applies)| applies.is_none())
    }
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn condition<'a>(holder: &'a Value, type_: &str) -> Option<Condition<'a>> {
    Conditions::deserialize(&holder["conditions"]).ok()?.get(type_).cloned()
}
