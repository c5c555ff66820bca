//! Creates the objects, and changes them at random. It keeps no record of what they should be.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use tributary_testkit::Error;

use super::cluster::{Cluster, Objects, child, child_name, parent, parent_name};
use super::controller::Pools;

/// Several threads make changes, so that one slow request does not lower the rate.
const THREADS: u32 = 4;

pub(super) struct Churn {
    objects: Objects,
    pools: Option<Arc<Pools>>,
    parents: usize,
    children: usize,
    /// Each change holds a read lock, so taking the write lock pauses them all.
    pause_lock: RwLock<()>,
    made: AtomicU64,
    failed: AtomicU64,
}

/// How many changes were made, and how many failed, as they do while the API server is down.
#[derive(Default)]
pub(super) struct ChangeCounts {
    pub(super) made: u64,
    pub(super) failed: u64,
}

impl Churn {
    pub(super) fn new(cluster: &Cluster, parents: usize, children: usize) -> Self {
        let (made, failed) = Default::default();
        let (objects, pools) = (cluster.objects.clone(), cluster.pools.clone());
        Self { objects, pools, parents, children, pause_lock: RwLock::default(), made, failed }
    }

    pub(super) fn populate(&self) -> Result<()> {
        let object = |number: usize| match number.checked_sub(self.parents) {
            None => parent(&parent_name(number), 0),
            Some(number) => child(&child_name(number), &parent_name(number % self.parents), 1),
        };
        let create_share = |first: u32| {
            let mut share =
                (first as usize..self.parents + self.children).step_by(THREADS as usize);
            share.try_for_each(|number| self.objects.client.create(&object(number)).map(drop))
        };
        thread::scope(|scope| {
            let threads: Vec<_> =
                (0..THREADS).map(|n| scope.spawn(move || create_share(n))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| Ok(thread.join().expect("it does not panic")?))
        })
    }

    /// Makes `rate` changes a second until `work` returns, and half as many to the Pools.
    pub(super) fn during<T>(&self, rate: NonZeroU32, mut rng: Rng, work: impl FnOnce() -> T) -> T {
        /// Stops the threads on drop. Otherwise the scope would wait for them forever after a
        /// panic.
        struct Stop<'a>(&'a AtomicBool);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }

        let (stopped, interval) = (&AtomicBool::new(false), Duration::from_secs(1) / rate.get());
        thread::scope(|scope| {
            let _stop = Stop(stopped);
            for number in 0..THREADS {
                let (mut rng, mut due) = (rng.fork(), Instant::now() + interval * number);
                scope.spawn(move || {
                    while !stopped.load(Ordering::Relaxed) {
                        thread::sleep(due.saturating_duration_since(Instant::now()));
                        let _open = self.pause_lock.read();
                        self.count(self.change(&mut rng).is_ok());
                        if let Some(pools) = self.pools.as_ref().filter(|_| rng.bool()) {
                            self.count(pools.change(&mut rng).is_ok());
                        }
                        // A thread that has fallen behind does not catch up in a burst.
                        due = Instant::now().max(due + interval * THREADS);
                    }
                });
            }
            work()
        })
    }

    /// Nothing changes until the result is dropped.
    pub(super) fn pause(&self) -> impl Sized {
        self.pause_lock.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn counts(&self) -> ChangeCounts {
        let read = |counter: &AtomicU64| counter.load(Ordering::Relaxed);
        ChangeCounts { made: read(&self.made), failed: read(&self.failed) }
    }

    /// Deletes a parent, and creates another of its name. It does the same to a Pool.
    pub(super) fn recreate_parent(&self, rng: &mut Rng) -> Result<()> {
        let name = parent_name(rng.usize(..self.parents));
        self.objects.parents.delete(&name)?;
        self.objects.client.create(&parent(&name, 0))?;
        Ok(self.pools.as_ref().map_or(Ok(()), |pools| pools.recreate_pool(rng))?)
    }

    fn count(&self, succeeded: bool) {
        let counter = if succeeded { &self.made } else { &self.failed };
        counter.fetch_add(1, Ordering::Relaxed);
    }

    fn change(&self, rng: &mut Rng) -> Result<Value, Error> {
        let Objects { client, parents, children } = &self.objects;
        let name = child_name(rng.usize(..self.children));
        let owner = parent_name(rng.usize(..self.parents));
        // The range is small, so that results often return to earlier values.
        let value = rng.u64(..10);
        let outcome = match rng.u8(..100) {
            0..10 => return parents.merge_patch(&owner, &json!({"spec": {"edition": value}})),
            10..15 => children.delete(&name),
            15..30 => {
                children.merge_patch(&name, &json!({"metadata": {"labels": {"parent": owner}}}))
            }
            _ => children.merge_patch(&name, &json!({"spec": {"value": value}})),
        };
        match outcome {
            Err(error) if error.code == Some(404) => client.create(&child(&name, &owner, value)),
            outcome => outcome,
        }
    }
}
