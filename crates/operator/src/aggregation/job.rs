//! Work on the parents that goes on beside an Aggregation's task.

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::panics;

/// Work that is retried until it succeeds, or until this is dropped.
pub(super) struct Job<Inputs, Error> {
    pub(super) started_for: Inputs,
    progress: watch::Receiver<Progress<Error>>,
    _task: AbortOnDropHandle<()>,
}

pub(super) enum Progress<Error> {
    Started,
    Failed(Error),
    Done,
}

impl<Inputs, Error> Job<Inputs, Error> {
    pub(super) fn start<Work: Future<Output = ()> + Send + 'static>(
        started_for: Inputs,
        work: impl FnOnce(watch::Sender<Progress<Error>>) -> Work,
    ) -> Self {
        let (sender, progress) = watch::channel(Progress::Started);
        let task = tokio::spawn(panics::catch(work(sender)).in_current_span());
        Self { started_for, progress, _task: AbortOnDropHandle::new(task) }
    }

    pub(super) fn progress(&self) -> watch::Ref<'_, Progress<Error>> {
        self.progress.borrow()
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(*self.progress(), Progress::Done)
    }

    /// Waits until a job reports progress, or for ever if there is none. It is cancel safe.
    pub(super) async fn changed(job: &mut Option<Self>) {
        if let Some(job) = job
            && job.progress.changed().await.is_ok()
        {
            return;
        }
        std::future::pending().await
    }
}
