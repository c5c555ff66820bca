//! The cookbook's commands, run in the checkout.

use std::collections::BTreeSet;
use std::fs;

use tributary_testkit::cargo;

use super::example::{files, folder};
use crate::support::Eval;

/// The cookbook, and the pages that have examples of their own.
const PAGES: &[&str] = &[
    "guides/alerting.md",
    "guides/controllers.md",
    "guides/cookbook.md",
    "guides/multi-cluster.md",
    "reference/plugins/cel.md",
    "reference/plugins/lua.md",
    "reference/plugins/progress.md",
    "reference/plugins/risks.md",
    "reference/sdk.md",
];
/// The examples that need another tool's objects. The tests in `inventories` run them.
const ON_A_CLUSTER: [&str; 3] = ["crossplane", "flux", "helm-release"];
const PROMPT: &str = "$ tributary ";

/// Each `console` block is a command, and some of the lines that it prints, in their order.
#[test]
fn every_example_prints_what_the_cookbook_shows() {
    let docs = cargo::workspace().join("docs");
    let cookbook: String =
        PAGES.iter().map(|page| fs::read_to_string(docs.join(page)).unwrap()).collect();
    let mut shown = BTreeSet::from(ON_A_CLUSTER.map(str::to_owned));
    for block in cookbook.split("```").filter_map(|block| block.strip_prefix("console")) {
        let mut lines = block.trim().lines();
        let command = lines.next().and_then(|line| line.strip_prefix(PROMPT)).unwrap();
        let mut args = Vec::new();
        for word in command.split(' ') {
            let Some((prefix, path)) = word.split_once("deploy/examples/") else {
                args.push(word.into());
                continue;
            };
            shown.insert(path.split('/').next().unwrap().to_owned());
            match path.strip_suffix("/*.yaml") {
                Some(example) => args.extend(files(&folder(example), "yaml")),
                None => args.push(format!("{prefix}{}", folder(path).display()).into()),
            }
        }

        let outcome = Eval::empty().tributary(args).succeeds();
        let output = outcome.stdout + &outcome.stderr;
        let mut printed = output.lines().map(str::trim_end);
        for line in lines {
            assert!(
                printed.any(|printed| printed == line),
                "`{command}` lacks {line:?}:\n{output}"
            );
        }
    }

    let examples = fs::read_dir(folder("")).unwrap().map(Result::unwrap);
    let examples = examples.filter(|entry| entry.path().is_dir());
    let examples = examples.map(|entry| entry.file_name().into_string().unwrap()).collect();
    shown.retain(|name| folder(name).is_dir());
    assert_eq!(shown, examples);
}
