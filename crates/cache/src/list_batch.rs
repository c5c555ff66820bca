//! Makes the entries of several listed objects in one job.
//!
//! Handing a job to another thread and back costs nearly as much as a quick transform does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::entry::Entry;
use crate::pool::BlockingPool;
use crate::projection::{ProjectedObject, Projection};
use crate::store::Slot;

const MAX_OBJECTS: usize = 32;
/// A job starts no further transform after this time, so that others get their turn on its thread.
const MAX_JOB_TIME: Duration = Duration::from_millis(2);

pub(crate) struct ListBatch {
    projection: Arc<Projection>,
    /// Each object, with its previous entry.
    waiting: VecDeque<(ProjectedObject, Option<Entry>)>,
    made: Vec<Slot>,
}

impl ListBatch {
    /// How many of the queued objects to take next. The last few are still spread over the threads.
    pub(crate) fn size(queued: usize, threads: usize) -> usize {
        queued.div_ceil(4 * threads).min(MAX_OBJECTS)
    }

    pub(crate) fn new(
        projection: Arc<Projection>,
        waiting: VecDeque<(ProjectedObject, Option<Entry>)>,
    ) -> Self {
        Self { projection, made: Vec::with_capacity(waiting.len()), waiting }
    }

    /// It leaves the async threads only if a plugin has to run, and ends early once the list is no
    /// longer wanted.
    pub(crate) async fn into_slots(
        mut self,
        pool: &dyn BlockingPool,
        is_wanted: impl Fn() -> bool,
    ) -> Vec<Slot> {
        while let Some((object, previous)) = self.waiting.front() {
            if !self.projection.must_transform(object, previous.as_ref()) {
                self.make_next();
            } else if is_wanted() {
                self = pool.run(move || self.make_for_a_while()).await;
            } else {
                break;
            }
        }
        self.made
    }

    fn make_for_a_while(mut self) -> Self {
        let deadline = Instant::now() + MAX_JOB_TIME;
        self.make_next();
        while !self.waiting.is_empty() && Instant::now() < deadline {
            self.make_next();
        }
        self
    }

    fn make_next(&mut self) {
        let Some((object, previous)) = self.waiting.pop_front() else { return };
        let version = object.version.clone();
        let entry = self.projection.listed_entry(object, previous.as_ref());
        self.made.push(Slot { entry, value: version });
    }
}
