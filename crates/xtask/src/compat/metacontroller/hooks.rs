//! Builds the examples' hooks into one plugin for each language, and calls them natively too.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use tributary_testkit::Project;

use super::example::{Example, Hook};
use crate::compat::checkout::text;

pub(super) struct Hooks {
    projects: BTreeMap<&'static str, Project>,
    scratch: TempDir,
}

impl Hooks {
    pub(super) fn build(binary: &Path, examples: &[Example]) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let mut by_language = BTreeMap::<_, Vec<_>>::new();
        for hook in examples.iter().flat_map(|example| &example.hook) {
            by_language.entry(hook.language).or_default().push(hook);
        }
        let mut projects = BTreeMap::new();
        for (language, hooks) in by_language {
            eprintln!("Building {} hooks in {language}.", hooks.len());
            let dir = scratch.path().join(language);
            let project = Project::template(binary, &dir, language, "reconcile")?;
            let project = project.with_build_cache();
            let files = if language == "js" { js_files(&hooks) } else { python_files(&hooks) };
            fs::create_dir(dir.join("original"))?;
            for (file, content) in files {
                fs::write(dir.join(file), content)?;
            }
            let built = project.tributary()?.args(["plugin", "build"]).output()?;
            ensure!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
            projects.insert(language, project);
        }
        Ok(Self { projects, scratch })
    }

    /// The folder that has each component, as `LANGUAGE/plugin.wasm`.
    pub(super) fn dir(&self) -> PathBuf {
        self.scratch.path().to_owned()
    }

    pub(super) fn languages(&self) -> impl Iterator<Item = &'static str> {
        self.projects.keys().copied()
    }

    pub(super) fn of<'a>(&'a self, hook: &'a Hook) -> Native<'a> {
        Native { hook, project: &self.projects[hook.language] }
    }
}

fn python_files(hooks: &[&Hook]) -> Vec<(String, String)> {
    let imports = hooks.iter().map(|hook| format!("import {}\n", hook.module));
    let mut files = vec![
        ("reconcile.py".into(), include_str!("python/reconcile.py").into()),
        ("served.py".into(), include_str!("python/served.py").into()),
        ("examples.py".into(), imports.collect()),
    ];
    files.extend(hooks.iter().map(|hook| (format!("{}.py", hook.module), hook.source.clone())));
    files
}

fn js_files(hooks: &[&Hook]) -> Vec<(String, String)> {
    let export = |Hook { module, .. }: &&Hook| {
        format!("export {{ default as {module} }} from \"./{module}.cjs\";\n")
    };
    let mut files = vec![
        ("reconcile.js".into(), include_str!("js/reconcile.js").into()),
        ("served.cjs".into(), include_str!("js/served.cjs").into()),
        ("examples.js".into(), hooks.iter().map(export).collect()),
    ];
    for Hook { module, source, .. } in hooks {
        // A plugin cannot wait for a Promise. The examples await nothing, so the word can go.
        let plain = source.replace("module.exports = async ", "module.exports = ");
        files.push((format!("{module}.cjs"), plain));
        files.push((format!("original/{module}.cjs"), source.clone()));
    }
    files
}

/// An example's hook, in Python or Node.js.
pub(super) struct Native<'a> {
    pub hook: &'a Hook,
    project: &'a Project,
}

impl Native<'_> {
    /// Calls the hook of this name, such as `sync`, of the request's CompositeController.
    pub(super) fn call(&self, name: &str, request: &Value) -> Result<Value> {
        let url = text(&request["controller"]["spec"]["hooks"][name]["webhook"]["url"]);
        let path = format!("/{}", url.rsplit('/').next().unwrap_or_default());
        let file = self.project.dir().join("request.json");
        fs::write(&file, request.to_string())?;
        let (program, script) = if self.hook.language == "js" {
            ("node", "served.cjs")
        } else {
            ("python3", "served.py")
        };
        let mut command = self.project.command(program)?;
        let output =
            command.args([script, &self.hook.module, &path]).stdin(File::open(file)?).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "the {name} hook fails natively: {stderr}");
        let stdout = String::from_utf8(output.stdout)?;
        Ok(serde_json::from_str(stdout.lines().last().context("the hook printed nothing")?)?)
    }
}
