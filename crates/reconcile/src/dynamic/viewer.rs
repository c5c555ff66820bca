//! What one parent may see of a cluster, and be told about it.

use tributary_client::{Key, Resource};

use super::view::Unreadable;
use crate::failure::Failure;
use crate::rollup::Access;

/// How the chart gives the operator the rights that Rollups need.
pub const GRANT_TO_OPERATOR: &str = "an administrator can grant it with: helm upgrade \
    tributary CHART -n tributary-system --reset-then-reuse-values --set rollups.enabled=true";

#[derive(Clone, Copy)]
pub(crate) struct Viewer<'a> {
    /// The parent.
    pub(crate) parent: &'a Key,
    pub(crate) reach: Reach,
    /// Set if the parent's owner may know less than the caches hold.
    pub(crate) tenant: Option<Tenant<'a>>,
    /// Whether the cluster is a member, whose last known objects are still used.
    pub(crate) is_member: bool,
}

/// Which namespaces a parent sees.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    Everywhere,
    /// Its own, and the cluster-scoped objects.
    Namespace,
    /// Nothing but its own.
    NamespaceOnly,
}

#[derive(Clone, Copy)]
pub(crate) struct Tenant<'a> {
    pub(crate) access: &'a dyn Access,
    pub(crate) service_account: Option<&'a str>,
}

impl Viewer<'_> {
    /// The only namespace that it sees, or `None` for all.
    pub(crate) fn namespace(&self) -> Option<&str> {
        self.parent.namespace().filter(|_| self.reach != Reach::Everywhere)
    }

    /// Returns why it does not see an object in this namespace.
    pub(super) fn out_of_reach(&self, namespace: Option<&str>) -> Option<&'static str> {
        match (self.reach, self.namespace()?, namespace) {
            (_, own, Some(its)) if own == its => None,
            (Reach::NamespaceOnly, ..) => Some("a Rollup sees only its own namespace"),
            (_, _, Some(_)) => {
                Some("it is in another namespace, and the source does not set crossNamespace")
            }
            (_, _, None) => None,
        }
    }

    /// Returns why it may not see any object of a resource. It fails while that is not known.
    pub(crate) fn denial(&self, resource: &Resource) -> Result<Option<String>, Failure> {
        let Some(Tenant { access, service_account }) = self.tenant else { return Ok(None) };
        access.denial(self.parent, service_account, resource)
    }

    /// Words a cause. A tenant does not get the server's words, which can quote any object.
    pub(super) fn describe(&self, resource: &Resource, why: &Unreadable) -> String {
        match (why, self.tenant) {
            (Unreadable::NotWatchable, _) => format!("{resource} cannot be watched"),
            (Unreadable::Forbidden(cause) | Unreadable::Failing(cause), None) => cause.to_string(),
            (Unreadable::Forbidden(_), Some(_)) => {
                format!("the operator may not list and watch {resource}; {GRANT_TO_OPERATOR}")
            }
            (Unreadable::Failing(_), Some(_)) => {
                format!("the operator cannot list or watch {resource}; its log has the cause")
            }
        }
    }
}
