//! Whose rights decide what a Rollup sees.

use std::sync::Arc;

use tributary_client::{Key, Resource};

use crate::failure::Failure;

/// Tells which kinds the ServiceAccounts of one namespace may list. It never blocks.
pub trait Access: Send + Sync {
    /// Returns `None` if the Rollup's account may list the resource, and otherwise says so, with the
    /// command that grants it. Without a `service_account`, the operator's viewer is meant.
    ///
    /// It fails with the reason `Syncing` until the answer is known. The Rollup is queued when the
    /// answer arrives, and whenever it changes.
    fn denial(
        &self,
        rollup: &Key,
        service_account: Option<&str>,
        resource: &Resource,
    ) -> Result<Option<String>, Failure>;

    /// Whether a right has been taken away since the Rollup last asked about it.
    fn was_revoked(&self, rollup: &Key) -> bool;

    /// The Rollup no longer needs the answers that it has asked for so far.
    fn forget(&self, rollup: &Key);
}

/// Who gets to see a result.
#[derive(Clone)]
pub enum Audience {
    /// A tenant, who may know less than the caches hold.
    Tenant(Arc<dyn Access>),
    /// The user whose credentials fill the caches, and who asks what a Rollup would see.
    UserAsRollup,
    /// That user, who sees every namespace that an inventory names.
    User,
}
