//! Whose memory is whose.

use std::sync::Arc;

use tokio::sync::Notify;
use tributary_cache::{Account, View};
use tributary_reconcile::{DynamicView, Failure, Reason, WatchKey};

use crate::served::ServedName;

/// Whoever has caches.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum CacheUser {
    Served(ServedName),
    /// The watch for the objects that have the finalizer with this name.
    Finalizers(String),
    /// The Rollups of one namespace, or with `None` what all Rollups share.
    Rollups(Option<String>),
}

/// The accounts of one plan, or of some Rollups.
pub(crate) struct Caches {
    pub(super) user: CacheUser,
    pub(super) progress: Arc<Notify>,
    pub(super) accounts: Box<dyn Fn() -> Vec<UsedAccount> + Send + Sync>,
}

pub(crate) struct UsedAccount {
    pub(super) account: Arc<Account>,
    /// What it is for, as the subject of a sentence.
    pub(super) purpose: Arc<str>,
    /// Whether its store has yet to finish its first list.
    pub(super) is_filling: bool,
}

impl CacheUser {
    pub(crate) fn served(&self) -> Option<&ServedName> {
        match self {
            Self::Served(name) => Some(name),
            Self::Finalizers(_) | Self::Rollups(_) => None,
        }
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        match self {
            Self::Served(_) | Self::Finalizers(_) => None,
            Self::Rollups(namespace) => namespace.as_deref(),
        }
    }
}

impl Caches {
    /// Why their user must stop, if one of the accounts has been stopped.
    pub(crate) fn failure(&self) -> Option<Failure> {
        (self.accounts)().into_iter().find_map(|UsedAccount { account, purpose, .. }| {
            let message = format!("{purpose} was stopped: {}", account.stop_cause()?);
            Some(Failure::new(Reason::CacheLimitExceeded, message))
        })
    }
}

impl UsedAccount {
    pub(crate) fn new(account: &Arc<Account>, purpose: &str) -> Self {
        Self { account: account.clone(), purpose: purpose.into(), is_filling: false }
    }

    pub(crate) fn of_view(view: &View, purpose: &str) -> Vec<Self> {
        let accounts = view.stores(None).into_iter().map(|store| {
            let is_filling = store.read().resource().is_none();
            Self { is_filling, ..Self::new(store.account(), purpose) }
        });
        accounts.collect()
    }

    /// The accounts of those kinds of a dynamic view that are `counted`.
    pub(crate) fn of_kinds(
        view: &DynamicView,
        purpose: &str,
        counted: impl Fn(&WatchKey) -> bool,
    ) -> Vec<Self> {
        let kinds = view.kinds_where(counted);
        let views = kinds.values().filter_map(|kind| kind.view.as_ref());
        views.flat_map(|view| Self::of_view(view, purpose)).collect()
    }
}
