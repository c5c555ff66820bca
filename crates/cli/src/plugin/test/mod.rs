//! `tributary plugin test`: runs declarative cases through the real reconciler and sandbox.
//!
//! A [`project`] has the manifests and the plugins, and each [`case`] has its objects. The
//! [`runner`] computes a case's [`result`], while an [`observer`] records the plugins' calls. It then
//! looks for [`undeclared`] fields, and for a status that would be pruned or does not settle. The
//! [`report`] compares the result with the case's [`expectation`], which `--update` rewrites.

mod case;
mod children;
mod expectation;
mod fixture;
mod observer;
mod partial;
mod project;
mod report;
mod result;
mod runner;
mod undeclared;

use std::path::{Path, PathBuf};

use anyhow::bail;
use tributary_manifests::Original;

use self::case::Case;
use self::project::Project;
use self::report::{Summary, Verdict};
use self::result::CaseResult;
use super::last_build::warn_if_stale;
use crate::console::{self, say};
use crate::error::BadInput;

const EXAMPLES: &str = "\
Examples:
  tributary plugin test my-plugin
  tributary plugin test my-plugin --run 'no Pods' --update";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// Record what each failing case gives as its expectation
    #[arg(long)]
    update: bool,
}

/// The arguments that `plugin watch` has too.
#[derive(clap::Args)]
pub(super) struct Options {
    /// A folder with an Aggregation or a Controller and its Plugin, and with cases in tests/*.yaml
    #[arg(default_value = ".")]
    pub(super) dir: PathBuf,
    /// Run only the cases whose file or name contains this text
    #[arg(long, value_name = "TEXT")]
    run: Option<String>,
    /// Fail a case that has a warning
    #[arg(long)]
    strict: bool,
}

pub(crate) fn run(Args { options, update }: Args) -> anyhow::Result<()> {
    console::start_log();
    run_cases(&options, update)
}

/// Runs the cases, and changes no file.
pub(super) fn check(options: &Options) -> anyhow::Result<()> {
    run_cases(options, false)
}

fn run_cases(args: &Options, update: bool) -> anyhow::Result<()> {
    if !args.dir.is_dir() {
        bail!(BadInput(format!("{}: expected a plugin's folder", args.dir.display())));
    }
    let files = cases(&args.dir.join("tests"), args.run.as_deref())?;
    let project = Project::open(&args.dir)?;

    let mut summary = Summary::default();
    let reported = files
        .iter()
        .try_for_each(|(file, cases)| run_file(&project, file, cases, args, update, &mut summary))
        .and_then(|()| console::print(&format!("\n{summary}\n")));
    // This comes last, where a long report cannot push it off the screen.
    project.components.iter().for_each(|component| warn_if_stale(component));
    reported?;
    match summary.failed {
        0 => Ok(()),
        1 => bail!("1 case failed"),
        failed => bail!("{failed} cases failed"),
    }
}

/// Runs the cases of one file. A case is reported as updated only after the file has been written.
fn run_file(
    project: &Project,
    file: &Original,
    cases: &[(usize, Case)],
    args: &Options,
    update: bool,
    summary: &mut Summary,
) -> anyhow::Result<()> {
    let mut report = |case: &Case, result: &CaseResult, verdict| {
        summary.add(verdict, result.warnings.len());
        console::print(&report::case(case, result, &case.expect.revised(result), verdict)?)
    };
    let mut values: Vec<_> = file.documents.iter().map(|document| document.value.clone()).collect();
    // The first updated case and all later ones are reported after the write, to keep their order.
    let mut deferred = Vec::new();
    for (at, case) in cases {
        let result = runner::run(project, case)?;
        let actual = case.expect.revised(&result);
        let verdict = if result.differs_in_pieces || args.strict && !result.warnings.is_empty() {
            Verdict::Failed
        } else if actual == case.expect.written {
            Verdict::Passed
        } else if update && case.expect.loss(&actual).is_none() {
            Verdict::Updated
        } else {
            Verdict::Failed
        };
        if verdict == Verdict::Updated {
            values[*at]["expect"] = actual.into();
        } else if deferred.is_empty() {
            report(case, &result, verdict)?;
            continue;
        }
        deferred.push((case, result, verdict));
    }
    let write_error = if deferred.is_empty() { None } else { file.rewrite(&values).err() };
    for (case, result, verdict) in deferred {
        let is_lost = verdict == Verdict::Updated && write_error.is_some();
        report(case, &result, if is_lost { Verdict::Failed } else { verdict })?;
    }
    if let Some(error) = write_error {
        say!("error: {error}");
    }
    Ok(())
}

/// A file, and the cases to run, each with its position among the documents.
type CaseFile = (Original, Vec<(usize, Case)>);

/// Reads all the cases before any runs, so that a malformed one is refused at once.
fn cases(folder: &Path, filter: Option<&str>) -> anyhow::Result<Vec<CaseFile>> {
    let (mut files, mut total) = (Vec::new(), 0);
    for file in
        if folder.exists() { tributary_manifests::read_originals(folder)? } else { Vec::new() }
    {
        let mut cases = Vec::new();
        for (at, document) in file.documents.iter().enumerate() {
            if !document.value.is_null() {
                cases.push((at, Case::read(document)?));
            }
        }
        total += cases.len();
        cases.retain(|(_, case)| filter.is_none_or(|text| case.matches_filter(text, folder)));
        files.push((file, cases));
    }
    let cause = match filter {
        _ if total == 0 => "there are no cases; put them in .yaml files in this folder".to_owned(),
        Some(text) if files.iter().all(|(_, cases)| cases.is_empty()) => {
            format!("no case has {text:?} in its file's name or its own")
        }
        _ => return Ok(files),
    };
    bail!(BadInput(format!("{}: {cause}", folder.display())))
}
