//! `tributary uninstall`: cleans up what an operator that has been stopped leaves in a cluster.
//!
//! It plans what to do with the [`statuses`] and finalizers of each Aggregation and Controller, and
//! finds the [`rollups`] and the [`roles`] that `tributary rbac` printed.
//! With `--yes` it makes sure that the [`operator`] has stopped, and
//! then carries the plan out through the [`writer`]. A step that fails does not hold up the others,
//! and every step can be repeated.

mod listing;
mod operator;
mod roles;
mod rollups;
mod statuses;
mod writer;

use std::collections::BTreeSet;

use anyhow::ensure;
use tributary_api::OnDelete;

use self::listing::Listed;
use self::roles::{Role, Roles};
use self::statuses::AggregationPlan;
use self::writer::Writer;
use crate::cluster::{self, Reader};
use crate::console::{self, escape, say};
use crate::error::BadInput;
use crate::rbac::RoleSet;

const EXAMPLES: &str = "\
Examples:
  helm uninstall tributary -n tributary-system --wait   # stop the operator first
  tributary uninstall                                   # show the plan
  tributary uninstall --yes
  tributary uninstall --member --context eu-1 --yes

It deletes no Aggregation, Controller, Rollup, HealthRule, Plugin, MemberCluster or CRD,
and no child of a Controller.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Carry out the plan, instead of only showing it
    #[arg(long)]
    yes: bool,
    /// What to do with the values of every Aggregation and Controller [default: its
    /// status.onDelete, or else mark-unknown if it owns a condition and remove if it does not]
    #[arg(long, value_name = "ACTION")]
    statuses: Option<Statuses>,
    /// Only delete the roles that `rbac --member` printed for this cluster
    #[arg(long, conflicts_with = "statuses")]
    member: bool,
    #[command(flatten)]
    cluster: cluster::Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Statuses {
    /// Leave them as they are
    Keep,
    /// Remove the owned fields and conditions
    Remove,
    /// Turn the owned conditions Unknown, and leave the fields
    MarkUnknown,
}

impl From<Statuses> for OnDelete {
    fn from(statuses: Statuses) -> Self {
        match statuses {
            Statuses::Keep => Self::Keep,
            Statuses::Remove => Self::Remove,
            Statuses::MarkUnknown => Self::MarkUnknown,
        }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let (reader, writer) = (Reader::open(&args.cluster)?, Writer::open(&args.cluster)?);
    let roles = Roles::list(&reader)?;
    let set = if args.member { RoleSet::Member } else { RoleSet::Operator };
    let (mut aggregations, mut rollups) = (Vec::new(), Vec::new());
    if !args.member {
        match operator::find_leader(&reader)? {
            Some(running) if args.yes => return Err(BadInput(running.to_string()).into()),
            Some(running) => say!("warning: {running}"),
            None => {}
        }
        aggregations = statuses::plan(&reader, args.statuses.map(OnDelete::from))?;
        rollups = rollups::unmarked(&reader)?;
        if roles.of(RoleSet::Member).next().is_some() {
            say!("note: this cluster also has roles as a member, which --member deletes");
        }
    }

    // A member's roles do not say which hub they serve, but each hub has an account of its own.
    let accounts: BTreeSet<_> = roles.of(set).flat_map(Role::service_accounts).collect();
    if args.member && accounts.len() > 1 {
        let accounts = escape(&accounts.into_iter().collect::<Vec<_>>().join(", "));
        return Err(BadInput(format!(
            "the member roles here are bound to several ServiceAccounts ({accounts}), which may \
             serve different hubs; delete those of the uninstalled hub with kubectl"
        ))
        .into());
    }

    let unreadable = print_plan(&writer, &aggregations, &rollups, &roles, set)?;
    if !args.yes {
        say!("Nothing was changed. To carry out this plan, add --yes.");
        ensure!(
            unreadable == 0,
            "the parents of {unreadable} of the Aggregations and Controllers cannot be read"
        );
        return Ok(());
    }
    if !args.member
        && let Some(running) = operator::mark_aggregations(&reader, &writer)?
    {
        return Err(BadInput(running.to_string()).into());
    }

    let marks: Vec<_> =
        rollups.iter().map(|one| rollups::mark(one, &writer).map(|()| &one.key)).collect();
    // Without an Aggregation or a Controller, only a Rollup can show that an operator is running.
    if aggregations.is_empty()
        && let Some(running) =
            operator::watch_rollups(&reader, &marks.iter().flatten().copied().collect::<Vec<_>>())?
    {
        return Err(BadInput(running.to_string()).into());
    }

    let marks = marks.into_iter().map(|mark| mark.map(drop));
    let cleanups = aggregations.iter().map(|aggregation| aggregation.carry_out(&reader, &writer));
    let deletions = roles.of(set).map(|role| role.delete(&writer));
    let errors = marks.chain(cleanups).chain(deletions).filter_map(Result::err);
    let failed = errors.inspect(|error| say!("error: {}", escape(&format!("{error:#}")))).count();
    ensure!(
        failed == 0,
        "{failed} of the steps failed, and the others are done. Remove the causes and run this \
         again, or leave the remaining statuses as they are with --statuses keep"
    );
    say!("Done.");
    if !aggregations.is_empty() || !rollups.is_empty() {
        say!(
            "To delete every Aggregation, Controller, Rollup, HealthRule, Plugin and MemberCluster \
             too, run: tributary crds | kubectl delete -f -"
        );
    }
    Ok(())
}

/// Returns the number of Aggregations and Controllers whose parents cannot be read.
fn print_plan(
    writer: &Writer,
    aggregations: &[AggregationPlan],
    rollups: &[Listed],
    roles: &Roles,
    set: RoleSet,
) -> anyhow::Result<usize> {
    let (mut lines, mut unreadable) = (Vec::new(), 0);
    for aggregation in aggregations {
        let title = aggregation.title();
        let steps = aggregation.describe(writer).unwrap_or_else(|error| {
            unreadable += 1;
            vec![error.to_string()]
        });
        lines.extend(steps.iter().map(|step| format!("{title}: {step}")));
        if aggregation.has_finalizer() {
            lines.push(format!("{title}: release its finalizer"));
        }
    }
    lines.extend(rollups.iter().map(|rollup| format!("Rollup {}: mark it Unknown", rollup.key)));
    lines.extend(roles.of(set).map(|role| format!("{role}: delete")));
    if lines.is_empty() {
        lines.push("There is nothing to clean up.".to_owned());
    }
    console::print(&lines.iter().map(|line| escape(line) + "\n").collect::<String>())?;
    Ok(unreadable)
}
