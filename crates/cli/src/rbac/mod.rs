//! `tributary rbac`: prints the smallest roles that Aggregations, Controllers and Rollups need.
//!
//! [`lookup`] finds the resource of each kind that a spec names, and [`permissions`] turns the
//! verbs that the operator uses on it into manifests, which [`role_set`] names and labels. No plugin
//! is loaded, because a plugin can read only the sources.

mod children;
mod dynamic_sources;
mod kind_name;
mod lookup;
mod permissions;
mod plurals;
mod role_set;
mod rollup;

use std::path::PathBuf;

use tributary_client::{Endpoint, Resource};
use tributary_manifests::{Document, yaml};
use tributary_reconcile::{Rules, Watched};

use self::kind_name::KindName;
use self::lookup::ResourceLookup;
use self::permissions::{Permissions, ServiceAccount};
pub(crate) use self::role_set::RoleSet;
use crate::cluster;
use crate::console::{self, say};
use crate::definitions::{Definition, check_type, title};
use crate::error::BadInput;
use crate::rollups::Rollup;

const EXAMPLES: &str = "\
Examples:
  tributary rbac -f deploy/examples/app-health | kubectl apply -f -
  kubectl get aggregation app-health -o yaml | tributary rbac -f - | kubectl apply -f -
  tributary rbac -f flux.yaml --kinds Deployment,Service,Certificate.cert-manager.io

The cluster is asked only about kinds that are not built in and whose CRD is not in the input.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Aggregations, Controllers, Rollups, and CRDs of their kinds: YAML or JSON files, folders, or - for standard input
    #[arg(short, long, value_name = "PATH", required = true, num_args = 1..)]
    filename: Vec<PathBuf>,
    /// The operator's account, to which the roles are bound
    #[arg(long, value_name = "NAMESPACE:NAME", default_value = "tributary-system:tributary")]
    service_account: ServiceAccount,
    /// Print what is needed in a member cluster, instead of the operator's own
    #[arg(long)]
    member: bool,
    /// The kinds to grant where a spec does not name them, as KIND or KIND.GROUP [default for an
    /// Aggregation: every kind, Secrets included]
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<KindName>,
    #[command(flatten)]
    cluster: cluster::Flags,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let documents = tributary_manifests::read(&args.filename)?;
    documents.iter().try_for_each(check_type)?;
    let aggregations = Definition::all(&documents)?;
    let rollups = Rollup::in_files(&documents, "default")?;
    if aggregations.is_empty() && rollups.is_empty() {
        return Err(
            BadInput("the input has no Aggregation, Controller or Rollup".to_owned()).into()
        );
    }
    let mut lookup = ResourceLookup::new(&documents, &args.cluster);
    let chosen = dynamic_sources::chosen_resources(&args.kinds, &mut lookup)?;
    let mut manifests = Vec::new();
    for definition @ Definition { document, spec, .. } in &aggregations {
        let (title, rules) = (title(document), definition.rules()?);
        let mut permissions = required_permissions(&rules, args.member, |watched| {
            resources(&mut lookup, document, watched)
        })?;
        let aggregation = (title.as_str(), spec, &rules);
        dynamic_sources::grant(&mut permissions, aggregation, args.member, &chosen, &mut lookup)?;
        let account = &args.service_account;
        if args.member {
            manifests.extend(permissions.bound_to(RoleSet::Member.metadata(document), account));
        } else {
            let for_writer = children::grant(&mut permissions, (document, &rules), |watched| {
                resources(&mut lookup, document, watched)
            })?;
            manifests.extend(
                permissions.in_operator_cluster(RoleSet::Operator.metadata(document), account),
            );
            manifests.extend(for_writer);
        }
        if let Some(scope) = permissions.secrets_scope() {
            say!(
                "warning: the roles of {title} grant access to every Secret in {scope}, \
                 whatever its selector and fields say. Whoever can write an Aggregation can then \
                 copy those Secrets. Only `namespaces` narrows this"
            );
        }
        if args.member && !rules.reads_members() {
            say!("note: {title} reads no member");
        } else if !args.member && rules.reads_members() {
            say!("note: {title} also reads members; --member prints what it needs there");
        }
    }
    if args.member && !rollups.is_empty() {
        say!("note: a Rollup reads no member");
    } else if !rollups.is_empty() {
        say!("note: Rollups work only if the operator's chart has the value rollups.enabled=true");
        for rollup in &rollups {
            manifests.extend(rollup::manifests(
                rollup,
                &args.service_account,
                &chosen,
                &mut lookup,
            )?);
        }
    }
    console::print(&yaml::documents(&manifests)?)
}

fn required_permissions(
    rules: &Rules,
    in_member: bool,
    mut resources: impl FnMut(Watched) -> anyhow::Result<Vec<Resource>>,
) -> anyhow::Result<Permissions> {
    let (mut permissions, parents) = (Permissions::default(), rules.watched_parents());
    if !in_member {
        for found in resources(parents)? {
            // A parent is read live after a write that lost a race or got no answer.
            let verbs = ["get", "list", "watch"];
            permissions.add(&found, Endpoint::Object, parents.namespaces, &verbs);
            for endpoint in [Endpoint::Object, Endpoint::Status] {
                if rules.writes_to(&found, endpoint) {
                    permissions.add(&found, endpoint, parents.namespaces, &["patch"]);
                }
            }
        }
    }
    for source in rules.watched_sources().filter(|source| source.clusters.is_some() == in_member) {
        for found in resources(source)? {
            permissions.add(&found, Endpoint::Object, source.namespaces, &["list", "watch"]);
        }
    }
    Ok(permissions)
}

/// Returns the resource of a kind. For an optional kind that is not installed, it returns those that
/// the kind is likely to get, because the operator lists it as soon as it appears.
fn resources(
    lookup: &mut ResourceLookup,
    aggregation: &Document,
    Watched { kind, optional, path, .. }: Watched,
) -> anyhow::Result<Vec<Resource>> {
    if let Some(found) = lookup.find(kind)? {
        return Ok(vec![found]);
    }
    let unknown =
        format!("{kind} is not built in, and neither the input nor the cluster has its CRD");
    if !optional {
        return Err(aggregation.error_at(&format!("{path}.kind"), unknown).into());
    }
    let plurals = plurals::likely(&kind.kind);
    say!(
        "note: the optional {unknown}, so its rights assume a namespaced resource named {}. If \
         that proves wrong, the {} stops with a 403 once the kind is installed; to be \
         sure, add its CRD to the input",
        plurals.join(" or "),
        aggregation.kind()
    );
    Ok(plurals.into_iter().map(|plural| Resource::namespaced(kind.clone(), plural)).collect())
}
