//! `tributary eval`: runs the operator's reconciler on files.
//!
//! The input becomes an [`Evaluation`]. With `--live`, [`preview`] first lays it over the objects of
//! a real cluster. The evaluation applies the patches of the Aggregations and the [`rollups`] until
//! nothing changes, and [`output`] prints the parents, with the Controllers' [`plans`] for their children.
//! A diff shows each write to a child as a [`change`], for which [`trials`] asks a real cluster.

mod args;
mod change;
mod conflicts;
mod convergence;
mod evaluation;
mod members;
mod output;
mod plans;
mod preview;
mod rollups;
mod trials;

use std::collections::BTreeMap;

use anyhow::bail;
use jiff::Timestamp;
use tributary_manifests::Document;

pub(crate) use self::args::Args;
use self::evaluation::{Evaluation, Results};
use self::output::Printer;
use self::plans::Plans;
use self::trials::Trials;
use crate::console::{escape, say};
use crate::loader::Aggregation;
use crate::offline::{Members, OfflineCluster};
use crate::prometheus::{Endpoints, parse_answers};
use crate::rollups::{PLAN, Rollup, Rollups};
use crate::{console, definitions, health_rules, time};

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    console::start_log();
    let now = time::whole_seconds(args.now.unwrap_or_else(Timestamp::now))?;
    let documents = tributary_manifests::read(&args.filename)?;
    let mut evaluation = if args.live {
        preview::prepare(&args, &documents)?
    } else {
        from_files(&args, documents)?
    };

    let entries = args.answers.as_deref().map(tributary_manifests::read_list).transpose()?;
    let rules: Vec<_> = evaluation.aggregations.iter().map(Aggregation::rules).collect();
    let answers = parse_answers(&entries.unwrap_or_default(), &rules, now)?;

    let Results { runs, rollups } = evaluation.run(&answers, now)?;
    for (aggregation, run) in evaluation.aggregations.iter().zip(&runs) {
        output::print_warnings(aggregation, run);
    }
    let plans = Plans::new(&evaluation.aggregations, &runs);
    let trials = evaluation.trials.as_ref();
    Printer { cluster: &evaluation.cluster, plans, trials }.print(args.output)?;
    for (aggregation, run) in evaluation.aggregations.iter().zip(&runs) {
        output::print_results(aggregation, &run.outcomes, now);
        output::note_guessed_scopes(aggregation, &run.outcomes, &evaluation.cluster);
    }
    let failed_trials = trials.map(Trials::take_errors).unwrap_or_default();
    failed_trials.iter().for_each(|error| say!("error: {}", escape(error)));
    output::print_rollups(&rollups, now);

    // The operator may be able to reach an endpoint that this machine cannot.
    let lacks_answers =
        args.live && evaluation.endpoints.iter().flat_map(Endpoints::failures).next().is_some();
    let lacks_kinds = runs.iter().any(|run| !run.remarks.missing.is_empty());
    let outcomes = runs.iter().flat_map(|run| &run.outcomes);
    let failed_parents = outcomes.filter(|outcome| outcome.result.is_err()).count();
    match (failed_parents, rollups.iter().filter(|outcome| outcome.result.is_err()).count()) {
        (0, 0) if !failed_trials.is_empty() => bail!("not every dry run succeeded"),
        (0, 0) if !evaluation.is_incomplete && !lacks_answers && !lacks_kinds => Ok(()),
        (0, 0) => bail!("the preview is incomplete"),
        (0, 1) => bail!("1 Rollup could not be computed"),
        (0, failed) => bail!("{failed} Rollups could not be computed"),
        (1, _) => bail!("1 parent could not be computed, and is shown as it was"),
        (failed, _) => bail!("{failed} parents could not be computed, and are shown as they were"),
    }
}

fn from_files(args: &Args, documents: Vec<Document>) -> anyhow::Result<Evaluation> {
    documents.iter().try_for_each(definitions::check_type)?;
    let health_rules = health_rules::read(&documents, None)?;
    let aggregations = Aggregation::load_all(&documents, &health_rules)?;
    let rollups =
        match Rollup::in_files(&documents, args.namespace.as_deref().unwrap_or("default"))? {
            none if none.is_empty() && aggregations.is_empty() => {
                bail!(definitions::none_of("Aggregation, Controller or Rollup"))
            }
            none if none.is_empty() => None,
            all => Some(Rollups::load(all, health_rules, &documents, None)?),
        };
    let mut rules: Vec<_> = aggregations.iter().map(Aggregation::rules).collect();
    rules.extend(rollups.as_ref().map(|_| PLAN.0.rules()));
    let mut endpoints = args.ask_prometheus.then(Endpoints::default);
    if let Some(endpoints) = &mut endpoints {
        rules.iter().try_for_each(|rules| endpoints.add(rules, &documents))?;
    }
    let mut members = Members::declared(&documents)?;
    let cluster = OfflineCluster::from_files(documents, &rules, args.namespace.as_deref())?;
    for rules in rules {
        cluster.note_guessed_scope(rules, "give -n or add its CRD to the input");
    }
    args.members.apply(&mut members, &cluster)?;
    Ok(Evaluation {
        aggregations,
        rollups,
        unevaluated_claims: BTreeMap::new(),
        cluster,
        members,
        endpoints,
        only_namespace: None,
        is_incomplete: false,
        trials: None,
    })
}
