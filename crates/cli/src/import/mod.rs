//! `tributary import`: prints HealthRules for another tool's health checks.
//!
//! [`config_map`] and [`catalogue`] each find Argo CD's scripts, with the [`kinds`] that they are for.
//! This module keeps the ones that Argo CD would use, and gives each a manifest.

mod catalogue;
mod config_map;
mod kinds;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::bail;
use serde_json::{Value, json};
use tributary_manifests::yaml;

use self::kinds::Kinds;
use crate::console::{self, escape, say};
use crate::definitions::own_kind;
use crate::error::BadInput;

const EXAMPLES: &str = "\
Examples:
  kubectl -n argocd get configmap argocd-cm -o yaml | tributary import argocd - | kubectl apply -f -
  tributary import argocd ../argo-cd argocd-cm.yaml > rules.yaml
  tributary import argocd ../argo-cd/resource_customizations/cert-manager.io

As in Argo CD, a script in the ConfigMap replaces the checkout's scripts for its kinds.";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a HealthRule for each of Argo CD's health scripts
    #[command(after_help = EXAMPLES)]
    Argocd {
        /// A file with the argocd-cm ConfigMap, or - for standard input; or a checkout of Argo CD, its
        /// resource_customizations folder, or a part of that
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
}

/// A health script.
struct Script {
    lua: String,
    /// The file that has it, and the line or key if the file has more.
    origin: String,
}

type Scripts = BTreeMap<Kinds, Script>;

pub(crate) fn run(Command::Argocd { paths }: Command) -> anyhow::Result<()> {
    let (mut bundled, mut configured) = (Scripts::new(), Scripts::new());
    for path in &paths {
        if catalogue::is_catalogue(path) {
            add(&mut bundled, catalogue::read(path)?);
        } else {
            for scripts in config_map::read(path)? {
                add(&mut configured, scripts);
            }
        }
    }
    // In Argo CD even a wildcard in the ConfigMap comes first, where here the more specific rule would.
    bundled.retain(|kinds, script| {
        let wider = configured.iter().find(|(wider, _)| wider.cover(kinds));
        wider.inspect(|(_, used)| note_replaced(script, used)).is_none()
    });
    let mut scripts = bundled;
    scripts.append(&mut configured);
    if scripts.is_empty() {
        let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        bail!(BadInput(format!("{}: there is no health script", escape(&paths.join(", ")))));
    }

    let (mut manifests, mut names) = (Vec::new(), BTreeSet::new());
    for (kinds, script) in &scripts {
        let name = kinds.rule_name(|name| names.contains(name));
        if reads_the_time(&script.lua) {
            say!(
                "warning: {}: the script seems to read the current time, which a rule cannot. An \
                 object is Unknown whenever it does. Edit HealthRule {name}, or delete it to let \
                 `health` judge the kind",
                escape(&script.origin)
            );
        }
        manifests.push(manifest(&name, kinds, &script.lua));
        names.insert(name);
    }
    console::print(&yaml::documents(&manifests)?)
}

/// Of two scripts for the same kinds, the later one is kept.
fn add(scripts: &mut Scripts, later: Scripts) {
    for (kinds, script) in later {
        if let Some(earlier) = scripts.get(&kinds).filter(|earlier| earlier.lua != script.lua) {
            note_replaced(earlier, &script);
        }
        scripts.insert(kinds, script);
    }
}

fn note_replaced(unused: &Script, used: &Script) {
    say!("note: {} replaces {}", escape(&used.origin), escape(&unused.origin));
}

/// Warns of a script that Argo CD accepts and never runs.
fn warn_unused(origin: &str, why: &str) {
    say!("warning: {}: left out, since Argo CD runs it for no kind: {why}", escape(origin));
}

fn manifest(name: &str, kinds: &Kinds, lua: &str) -> Value {
    json!({
        "apiVersion": own_kind("HealthRule").api_version,
        "kind": "HealthRule",
        "metadata": {"name": name, "labels": {"tributary.dev/imported-from": "argocd"}},
        "spec": {"group": kinds.group, "kind": kinds.kind, "lua": lua},
    })
}

/// Looks for `os.time` or `os.date` without a given time. It only decides on a warning, so it need
/// not parse Lua.
fn reads_the_time(lua: &str) -> bool {
    let lines = lua.lines().map(|line| line.split("--").next().unwrap_or_default());
    let code: String = lines.flat_map(str::split_whitespace).collect();
    let mut date_arguments =
        code.split("os.date(").skip(1).filter_map(|rest| rest.split(')').next());
    code.contains("os.time()") || date_arguments.any(|arguments| !arguments.contains(','))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_without_a_given_time_reads_the_time() {
        for lua in ["x = os.time( )", "os.date()", "os.date('!%Y')", "os.time(os.date('!*t'))"] {
            assert!(reads_the_time(lua), "{lua}");
        }
        for lua in ["os.time({year = 2026})", "os.date('%Y', at)", "x = 1 -- os.time()"] {
            assert!(!reads_the_time(lua), "{lua}");
        }
    }
}
