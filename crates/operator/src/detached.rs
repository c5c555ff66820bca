//! Work that may hang or panic through no fault of ours: a compiler, or a kubeconfig's program.

use tokio::sync::oneshot;

/// Runs a job on a thread of its own, so that it takes none from the plugins. `None` if it panics.
pub(crate) async fn detached<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(job()))).ok()?;
    receiver.await.ok()
}
