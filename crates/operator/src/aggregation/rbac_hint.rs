//! Appends the command that grants a missing permission to the messages in a status.
//!
//! The hint is derived from the whole error and is appended after the message has been truncated,
//! so a long name cannot push it out.

use tributary_api::{AggregationStatus, WatchStatus};
use tributary_cache::{Phase, View};
use tributary_reconcile::{Failure, Reason, Reconcile, ServedKind};

use super::status::Observed;
use crate::served::ServedName;

/// The service account that `tributary rbac` binds roles to by default.
const DEFAULT_ACCOUNT: &str = "tributary-system:tributary";

/// Appends the hint to each message that reports a request which RBAC denied.
pub(super) fn append(status: &mut AggregationStatus, name: &ServedName, observed: &Observed) {
    let hint_for = |failure: &Failure| match failure.reason {
        Reason::ChildRefused | Reason::WriteFailed if name.kind == ServedKind::Controller => {
            hint_for_child(name, &failure.message)
        }
        Reason::WatchFailed | Reason::WriteFailed | Reason::CleanupFailed => {
            hint(name, &failure.message, None)
        }
        // Any other message may hold a plugin's text, which could name an account of its choosing.
        _ => None,
    };
    let errors = observed.report.iter().flat_map(|report| &report.errors);
    let failures = errors.map(|(_, failure)| failure);
    for (error, failure) in status.errors.iter_mut().zip(failures.clone()) {
        error.message.extend(hint_for(failure));
    }
    let shown = observed.failure.iter().chain(failures).next();
    for condition in &mut status.conditions {
        if matches!(&*condition.reason, "WatchFailed" | "ParentsFailing" | "CleanupFailed") {
            condition.message.extend(shown.and_then(hint_for));
        }
    }

    let Some(reconciler) = observed.reconciler else { return };
    let append_to_watch = |watch: &mut WatchStatus, view: &View| {
        if let (Phase::Failing(cause), Some(message)) = (view.phase(), &mut watch.message) {
            message.extend(hint(name, &cause, watch.cluster.as_deref()));
        }
    };
    if let Some(watch) = &mut status.parent {
        append_to_watch(watch, reconciler.parents());
    }
    for (watch, source) in status.sources.iter_mut().zip(reconciler.source_views()) {
        append_to_watch(watch, &source.view);
    }
    // One command grants all that a source lacks, so only its first such kind gets the hint.
    for WatchStatus { skipped, cluster, .. } in &mut status.sources {
        if let Some(kind) = skipped.iter_mut().find(|kind| kind.reason == "Forbidden") {
            kind.message.extend(hint(name, &kind.message, cluster.as_deref()));
        }
    }
}

fn hint(name: &ServedName, error: &str, member: Option<&str>) -> Option<String> {
    let user = denied_user(error)?;
    // The name will be pasted into a shell, and a member's API server is not trusted.
    let is_safe = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.:".contains(c);
    let account = user.strip_prefix("system:serviceaccount:");
    let account = account.filter(|name| name.chars().all(is_safe));
    let (binding, flag) = match account {
        None => (", bind these roles to that user, who is no service account", String::new()),
        Some(DEFAULT_ACCOUNT) => ("", String::new()),
        Some(account) => ("", format!(" --service-account {account}")),
    };
    let (note, scope, context) = match member {
        Some(member) => (
            format!(" (with a context {member} for the member)"),
            " --member",
            format!(" --context {member}"),
        ),
        None => Default::default(),
    };
    let get = get_command(name);
    Some(format!(
        "; to grant it{binding}{note}: {get} | tributary rbac -f -{scope}{flag}{context} | \
         kubectl{context} apply -f -"
    ))
}

/// The denied user never becomes `--service-account`, which would give it the operator's roles. It may
/// be the impersonated account, or be made up by a plugin, whose name for a child is in the message.
fn hint_for_child(name: &ServedName, error: &str) -> Option<String> {
    let account = denied_user(error)?.strip_prefix("system:serviceaccount:");
    let note = if account == Some(DEFAULT_ACCOUNT) {
        String::new()
    } else {
        format!(" (add --service-account unless the operator runs as {DEFAULT_ACCOUNT})")
    };
    let get = get_command(name);
    Some(format!("; to grant it{note}: {get} | tributary rbac -f - | kubectl apply -f -"))
}

fn get_command(ServedName { kind, name }: &ServedName) -> String {
    format!("kubectl get {} {name} -o yaml", kind.lowercase())
}

/// Returns the user whom the authorizer denied. Admission answers 403 too, but no role would help
/// there, and its message can quote an object.
fn denied_user(error: &str) -> Option<&str> {
    let (action, answer) = error.split_once(": 403 Forbidden: ")?;
    let (subject, cause) = answer.split_once(" is forbidden: ")?;
    let is_first_answer = action.rsplit(": ").next()?.starts_with("cannot ")
        && !action.split(": ").any(|part| part.starts_with(|c: char| c.is_ascii_digit()));
    let is_resource = subject.split_once(' ').is_none_or(|(_, name)| name.starts_with('"'));
    let (user, _) = cause.strip_prefix("User \"")?.split_once("\" cannot ")?;
    (is_first_answer && is_resource && user.len() <= 512).then_some(user)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forbidden(user: &str) -> String {
        format!("403 Forbidden: pods is forbidden: User \"{user}\" cannot list resource \"pods\"")
    }

    #[test]
    fn the_command_names_the_denied_account_unless_it_is_the_default() {
        let command = |user, member| {
            let error = format!("source pods: cannot list pods: {}", forbidden(user));
            hint(&ServedName::new(ServedKind::Aggregation, "a"), &error, member)
                .unwrap()
                .split_once(" -o yaml | ")
                .unwrap()
                .1
                .to_owned()
        };
        let plain = "tributary rbac -f - | kubectl apply -f -";
        assert_eq!(command("system:serviceaccount:tributary-system:tributary", None), plain);
        assert_eq!(command("system:serviceaccount:x:$(y)", None), plain);
        assert_eq!(command("alice", None), plain);
        assert_eq!(
            command("system:serviceaccount:x:y", Some("eu")),
            "tributary rbac -f - --member --service-account x:y --context eu | \
             kubectl --context eu apply -f -"
        );
    }

    #[test]
    fn the_account_that_was_denied_a_child_does_not_get_the_operators_roles() {
        let error = format!("cannot create Pod a/b: {}", forbidden("system:serviceaccount:x:y"));
        let hint = hint_for_child(&ServedName::new(ServedKind::Controller, "a"), &error).unwrap();
        let command = "kubectl get controller a -o yaml | tributary rbac -f - | kubectl apply -f -";
        assert!(hint.ends_with(command) && !hint.contains("x:y"), "{hint}");
    }

    #[test]
    fn a_denial_that_is_only_quoted_gets_no_command() {
        let quoted = forbidden("system:serviceaccount:x:y");
        for answer in [
            "422 Unprocessable Entity: status.note: Invalid value: cannot list pods",
            "403 Forbidden: admission webhook \"a\" denied the request: cannot list pods",
            "403 Forbidden: apps \"a\" is forbidden: ValidatingAdmissionPolicy 'p' denied request",
        ] {
            assert_eq!(
                hint(
                    &ServedName::new(ServedKind::Aggregation, "a"),
                    &format!("cannot patch apps: {answer}: {quoted}"),
                    None
                ),
                None
            );
        }
    }
}
