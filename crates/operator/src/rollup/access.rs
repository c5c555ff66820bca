//! Decides which kinds the Rollups of one namespace may see.

use std::sync::Arc;

use tributary_client::{Key, Resource};
use tributary_reconcile::{Access, Failure};

use super::reviews::{Question, Reviews};

pub(super) struct NamespaceAccess {
    /// The ServiceAccount of the Rollups that name none.
    pub(super) viewer: Key,
    /// What the viewer may list everywhere is asked once for all namespaces.
    pub(super) cluster_wide: Arc<Reviews>,
    pub(super) in_namespace: Arc<Reviews>,
}

impl Access for NamespaceAccess {
    fn denial(
        &self,
        rollup: &Key,
        service_account: Option<&str>,
        resource: &Resource,
    ) -> Result<Option<String>, Failure> {
        let namespace = rollup.namespace().unwrap_or_default();
        let account = service_account.map_or(self.viewer.clone(), |name| Key::new(namespace, name));
        let (group, plural) = (resource.kind.group().to_owned(), resource.plural.clone());
        let question = Question { account: account.clone(), group, plural };
        let is_allowed = (service_account.is_none()
            && self.cluster_wide.ask(question.clone(), rollup)?)
            || self.in_namespace.ask(question, rollup)?;
        Ok((!is_allowed).then(|| denial(&account, namespace, resource)))
    }

    fn was_revoked(&self, rollup: &Key) -> bool {
        self.cluster_wide.was_revoked(rollup) || self.in_namespace.was_revoked(rollup)
    }

    fn forget(&self, rollup: &Key) {
        self.cluster_wide.forget(rollup);
        self.in_namespace.forget(rollup);
    }
}

/// Every name in the command has been validated, by the API server or with the spec.
fn denial(account: &Key, namespace: &str, resource: &Resource) -> String {
    let (home, name) = (account.namespace().unwrap_or_default(), account.name());
    let role = format!("{name}-{}", resource.plural);
    format!(
        "ServiceAccount {name} may not list {resource}; to grant it: \
         kubectl -n {namespace} create role {role} --verb=list --resource={resource} && \
         kubectl -n {namespace} create rolebinding {role} --role={role} --serviceaccount={home}:{name}"
    )
}
