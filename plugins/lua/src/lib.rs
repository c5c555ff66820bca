//! The built-in `lua` plugin: scripts written for Argo CD or Karmada, run as they are.
//!
//! `vm` is Lua 5.1, made to behave as gopher-lua does, which both projects embed. `argocd` and
//! `karmada` each call a script as that project would, and turn what it returns into a reduced
//! `child` or a parent's status.

mod argocd;
mod child;
mod karmada;
mod kube;
mod vm;

use serde::{Deserialize, Serialize};
use tributary_sdk::{
    Aggregate, Input, Needs, Object, Output, Result, Subject, Transform, export_aggregate,
    export_transform,
};

use crate::child::{Identity, Reduced};

#[derive(Deserialize)]
struct Lua {
    dialect: Dialect,
    script: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Dialect {
    Argocd,
    Karmada,
}

impl Lua {
    fn script(&self) -> Result<&str> {
        match self.script.trim() {
            "" => Err("script is empty".into()),
            _ => Ok(&self.script),
        }
    }

    fn aggregation_script(&self) -> Result<&str> {
        match self.dialect {
            Dialect::Karmada => self.script(),
            Dialect::Argocd => Err("an argocd script judges one child: list it under the \
                                    source's transforms, with `plugin: {builtin: health}`"
                .into()),
        }
    }
}

impl Transform for Lua {
    fn check(&self, _: &Subject) -> Result<Needs> {
        match self.dialect {
            Dialect::Argocd => argocd::check(self.script()?),
            Dialect::Karmada => karmada::check_transform(self.script()?),
        }
    }

    fn transform(&self, object: Object<'_>) -> Result<Option<impl Serialize>> {
        let identity: Identity = object.parse()?;
        let reduced = match self.dialect {
            Dialect::Argocd => Reduced::Health(argocd::judge(self.script()?, object)?),
            Dialect::Karmada => Reduced::Karmada(karmada::transform(self.script()?, object)?),
        };
        Ok(Some(identity.with(reduced)))
    }
}

impl Aggregate for Lua {
    fn check(&self, subject: &Subject) -> Result<Needs> {
        karmada::check_aggregator(self.aggregation_script()?, subject)
    }

    fn aggregate(&self, input: &Input) -> Result<Output> {
        karmada::aggregate(self.aggregation_script()?, input)
    }
}

export_transform!(Lua);
export_aggregate!(Lua);

#[cfg(test)]
mod tests;
