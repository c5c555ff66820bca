//! Chooses the account to stop, by its size and its recent growth.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tributary_cache::Account;

use super::caches::UsedAccount;
use super::{Accounts, address};

/// Growth is measured from a sample that is between one and two of these old.
const SAMPLE_INTERVAL: Duration = Duration::from_secs(60);

/// What each account held a minute or two ago, or when its first list ended if that was later. So
/// after a restart, a store that has been filled is not blamed for one that is still filling.
pub(super) struct Baselines {
    /// The older sample and the newer one.
    samples: Accounts<[usize; 2]>,
    sampled_at: Instant,
}

impl Baselines {
    pub(super) fn new() -> Self {
        Self { samples: Accounts::new(), sampled_at: Instant::now() }
    }

    pub(super) fn update(&mut self, accounts: impl Iterator<Item = UsedAccount>) {
        let is_due = self.sampled_at.elapsed() >= SAMPLE_INTERVAL;
        if is_due {
            self.sampled_at = Instant::now();
        }
        let sample = |UsedAccount { account, .. }| {
            let (address, used) = (address(&account), account.used());
            let [older, newer] = self.samples.get(&address).map_or([used; 2], |(_, known)| *known);
            (address, (account, if is_due { [newer, used] } else { [older, newer] }))
        };
        self.samples = accounts.filter(|account| !account.is_filling).map(sample).collect();
    }

    pub(super) fn size(&self, account: &Arc<Account>) -> Size {
        let before = self.samples.get(&address(account)).map_or(0, |(_, [older, _])| *older);
        let used = account.used();
        Size { used, growth: used.saturating_sub(before) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    used: usize,
    growth: usize,
}

/// Picks a user, and then one of its accounts: the one that has grown most of late, or the
/// largest if none has grown by a tenth of the limit.
///
/// So a newcomer does not displace a large user that has been running, and one that grows
/// slowly does not get a small one stopped in its place.
pub(super) fn choose<T>(users: Vec<Vec<(Size, T)>>, limit: usize) -> Option<T> {
    let sum = |accounts: &[(Size, T)], measure: fn(&Size) -> usize| -> usize {
        accounts.iter().map(|(size, _)| measure(size)).sum()
    };
    let has_grown = users.iter().any(|one| sum(one, |size| size.growth) >= limit / 10);
    let measure: fn(&Size) -> usize = if has_grown { |size| size.growth } else { |size| size.used };
    let accounts = users.into_iter().max_by_key(|accounts| sum(accounts, measure))?;
    accounts.into_iter().max_by_key(|(size, _)| measure(size)).map(|(_, account)| account)
}

#[cfg(test)]
mod tests {
    use tributary_cache::{Budget, Charge};

    use super::*;

    fn account(name: &str, used: usize, growth: usize) -> (Size, &str) {
        (Size { used, growth }, name)
    }

    #[test]
    fn a_newcomer_does_not_displace_a_larger_aggregation_that_has_been_running() {
        let aggregations = vec![vec![account("running", 80, 1)], vec![account("new", 21, 21)]];
        assert_eq!(choose(aggregations, 100), Some("new"));
    }

    #[test]
    fn a_store_grows_from_the_end_of_its_first_list() {
        let (account, mut baselines) = (Budget::new(100).account(), Baselines::new());
        let mut growth = |is_filling| {
            let listed = UsedAccount { is_filling, ..UsedAccount::new(&account, "") };
            baselines.update([listed].into_iter());
            baselines.size(&account).growth
        };
        let mut charge = Charge::new(&account, 50);
        assert_eq!([growth(true), growth(false)], [50, 0]);
        charge.resize(70);
        assert_eq!(growth(false), 20);
    }

    #[test]
    fn one_that_grew_slowly_is_stopped_and_not_the_small_one_that_came_last() {
        let aggregations = vec![vec![account("slow", 97, 0)], vec![account("small", 4, 4)]];
        assert_eq!(choose(aggregations, 100), Some("slow"));
    }

    #[test]
    fn an_aggregation_gains_nothing_from_spreading_over_many_stores() {
        let spread = vec![account("a", 20, 20), account("b", 25, 25), account("c", 20, 20)];
        assert_eq!(choose(vec![vec![account("one", 36, 36)], spread], 100), Some("b"));
    }
}
