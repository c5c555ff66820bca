//! Keeps the caches within `--max-cache-memory`, by stopping the user that outgrows it.
//!
//! Each store has an account, and so do the reads that a reconciler tracks. A user has the sum of its
//! accounts. What is stopped is one account, and every user that has it then stops too, because a
//! shared store frees nothing until its last user has gone.

mod caches;
mod choice;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tributary_cache::{Account, Budget};
use tributary_sandbox::{Bytes, release_free_memory};

pub(crate) use self::caches::{CacheUser, Caches, UsedAccount};
use self::choice::{Baselines, choose};
use crate::served::ServedName;

const CHECK_INTERVAL: Duration = Duration::from_secs(2);
/// For this long, a stopped account's memory counts as freed, so that no other is stopped for it.
const TIME_TO_FREE: Duration = Duration::from_secs(60);
/// Freed memory is returned to the system once there is this much of it.
const MIN_RELEASE: usize = 8 << 20;

pub(crate) struct CacheLimit {
    pub(crate) budget: Arc<Budget>,
    caches: Mutex<Vec<Weak<Caches>>>,
}

/// Accounts by their addresses.
type Accounts<T> = HashMap<usize, (Arc<Account>, T)>;

fn address(account: &Arc<Account>) -> usize {
    Arc::as_ptr(account).addr()
}

impl CacheLimit {
    pub(crate) fn new(budget: Arc<Budget>) -> Self {
        Self { budget, caches: Mutex::default() }
    }

    /// Counts the `accounts` for a user until the result is dropped. `progress` is notified when one
    /// of them may have been stopped.
    pub(crate) fn add(
        &self,
        user: CacheUser,
        progress: Arc<Notify>,
        accounts: impl Fn() -> Vec<UsedAccount> + Send + Sync + 'static,
    ) -> Arc<Caches> {
        let caches = Arc::new(Caches { user, progress, accounts: Box::new(accounts) });
        let mut all = self.caches.lock();
        all.retain(|caches| caches.strong_count() > 0);
        all.push(Arc::downgrade(&caches));
        caches
    }

    /// The bytes that each user has. A shared store counts for each of its users.
    pub(crate) fn usage(&self) -> impl Iterator<Item = (CacheUser, usize)> {
        self.by_user().into_iter().map(|(user, caches)| {
            (user, distinct_accounts(&caches).values().map(|account| account.used()).sum())
        })
    }

    /// Runs for ever.
    pub(crate) async fn enforce(&self) {
        let (mut stopped, mut baselines) = (Accounts::<Instant>::new(), Baselines::new());
        let (mut peak, mut was_near_limit) = (0, false);
        loop {
            let _ = timeout(CHECK_INTERVAL, self.budget.overdrawn()).await;
            baselines.update(self.all().iter().flat_map(|one| (one.accounts)()));
            stopped.retain(|_, (_, at)| at.elapsed() < TIME_TO_FREE);
            while let Some((user, account)) = self.next_to_stop(&stopped, &baselines) {
                self.stop(&user, &account);
                stopped.insert(address(&account), (account, Instant::now()));
            }

            let (used, limit) = (self.budget.used(), self.budget.limit());
            let is_near_limit = used > limit / 10 * 8;
            if is_near_limit && !was_near_limit && stopped.is_empty() {
                let (used, limit) = (rounded(used), rounded(limit));
                tracing::warn!("the caches take {used}, and --max-cache-memory is {limit}");
            }
            was_near_limit = is_near_limit;
            peak = peak.max(used);
            if peak - used >= MIN_RELEASE {
                peak = used;
                tokio::task::spawn_blocking(release_free_memory);
            }
        }
    }

    fn next_to_stop(
        &self,
        stopped: &Accounts<Instant>,
        baselines: &Baselines,
    ) -> Option<(CacheUser, Arc<Account>)> {
        // This order can only undercount, if memory is freed between the two.
        let being_freed: usize = stopped.values().map(|(account, _)| account.used()).sum();
        if self.budget.used().saturating_sub(being_freed) <= self.budget.limit() {
            return None;
        }
        let running = |caches: &[Arc<Caches>]| {
            let mut accounts = distinct_accounts(caches);
            accounts.retain(|address, _| !stopped.contains_key(address));
            accounts
        };
        let by_user = self.by_user();
        let measured = by_user.iter().map(|(user, caches)| {
            let accounts = running(caches).into_values();
            accounts.map(|account| (baselines.size(&account), (user, account))).collect()
        });
        let (user, account) = choose(measured.collect(), self.budget.limit())?;

        // A new spec goes before the one that runs, as far as its accounts are its own.
        let (Some(_), [.., _, candidate]) = (user.served(), &by_user[user][..]) else {
            return Some((user.clone(), account));
        };
        let mut others = self.all();
        others.retain(|one| !Arc::ptr_eq(one, candidate));
        let shared = distinct_accounts(&others);
        let mut own = running(std::slice::from_ref(candidate));
        own.retain(|address, _| !shared.contains_key(address));
        Some((user.clone(), own.into_values().max_by_key(|own| own.used()).unwrap_or(account)))
    }

    /// The cause has no figure that varies, because it is written to every parent.
    fn stop(&self, user: &CacheUser, account: &Account) {
        let (used, limit) = (rounded(account.used()), rounded(self.budget.limit()));
        let (aggregation, controller) =
            user.served().map(ServedName::log_fields).unwrap_or_default();
        tracing::warn!(
            aggregation,
            controller,
            namespace = user.namespace(),
            "stopping a cache of {used}: --max-cache-memory is {limit}"
        );
        let cause = format!(
            "the operator's caches reached --max-cache-memory of {limit}; cache less with `fields`, \
             a selector or a smaller result of a transform, or give the operator more memory"
        );
        account.stop(cause.into());
        self.all().iter().for_each(|one| one.progress.notify_one());
    }

    fn all(&self) -> Vec<Arc<Caches>> {
        self.caches.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Each user's caches, the oldest first.
    fn by_user(&self) -> BTreeMap<CacheUser, Vec<Arc<Caches>>> {
        let mut by_user = BTreeMap::<_, Vec<_>>::new();
        for one in self.all() {
            by_user.entry(one.user.clone()).or_default().push(one);
        }
        by_user
    }
}

fn distinct_accounts(caches: &[Arc<Caches>]) -> HashMap<usize, Arc<Account>> {
    let accounts = caches.iter().flat_map(|one| (one.accounts)());
    accounts.map(|UsedAccount { account, .. }| (address(&account), account)).collect()
}

/// In whole Mi, or in Ki below that.
fn rounded(bytes: usize) -> Bytes {
    let bits = if bytes >= 1 << 20 { 20 } else { 10 };
    Bytes((bytes as u64) >> bits << bits)
}
