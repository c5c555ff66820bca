//! Where plugins run: off the async threads, and with a fair share of the machine.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Semaphore, oneshot};

/// Runs work that may take a while without yielding.
#[async_trait]
pub trait Executor: Send + Sync {
    /// Returns when the job has run.
    async fn execute(&self, job: Box<dyn FnOnce() + Send>);

    /// An executor for one more tenant, who cannot crowd out the others.
    fn lane(&self) -> Arc<dyn Executor>;
}

impl dyn Executor + '_ {
    /// Runs a job for its result.
    pub async fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, receiver) = oneshot::channel();
        self.execute(Box::new(move || drop(sender.send(job())))).await;
        match receiver.await {
            Ok(result) => result,
            // The runtime is shutting down, and is about to drop this task too.
            Err(_) => std::future::pending().await,
        }
    }
}

/// Tokio's blocking threads, behind two queues.
///
/// A lane may use only a few of the slots at once, and waits for them in one line with the other
/// lanes. So a plugin that always runs into its deadline slows its own lane alone.
pub struct Threads {
    slots: Arc<Semaphore>,
    lane: Arc<Semaphore>,
    lane_width: usize,
}

impl Threads {
    /// Runs at most `slots` jobs at once, and an eighth of them for one lane.
    pub fn new(slots: usize) -> Self {
        let all = || Arc::new(Semaphore::new(slots));
        Self { slots: all(), lane: all(), lane_width: slots.div_ceil(8) }
    }
}

#[async_trait]
impl Executor for Threads {
    async fn execute(&self, job: Box<dyn FnOnce() + Send>) {
        // The thread holds the permits: it goes on even if this future is dropped.
        let permits =
            (self.lane.clone().acquire_owned().await, self.slots.clone().acquire_owned().await);
        let thread = tokio::task::spawn_blocking(move || {
            job();
            drop(permits);
        });
        if let Err(error) = thread.await
            && let Ok(panic) = error.try_into_panic()
        {
            std::panic::resume_unwind(panic);
        }
    }

    fn lane(&self) -> Arc<dyn Executor> {
        let lane = Arc::new(Semaphore::new(self.lane_width));
        Arc::new(Self { slots: self.slots.clone(), lane, lane_width: self.lane_width })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_lane_that_is_stuck_holds_up_no_other() {
        let threads = Threads::new(8);
        let (stuck, free) = (threads.lane(), threads.lane());
        let gate = Arc::new(tokio::sync::RwLock::new(()));
        let closed = gate.write().await;
        let jobs = Vec::from_iter((0..20).map(|_| {
            let (lane, gate) = (stuck.clone(), gate.clone());
            tokio::spawn(async move { lane.run(move || drop(gate.blocking_read())).await })
        }));
        tokio::task::yield_now().await;

        let answer = tokio::time::timeout(std::time::Duration::from_secs(60), free.run(|| 42));
        assert_eq!(answer.await, Ok(42));
        drop(closed);
        futures::future::try_join_all(jobs).await.unwrap();
    }
}
