//! Calls to the interface `reconcile`.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::Store;
use wasmtime::component::Instance;

use crate::bindings::exports::tributary::plugin::reconcile::Guest;
use crate::call::{Call, CallError, Component, Export};
use crate::host::{Host, Imports};
use crate::limits::Limits;
use crate::{HeldChild, ReconcileInput, ReconcileOutput, WantedChild};

impl Component {
    /// Calls `reconcile.apply`, with the clock fixed at `now`, counted from the Unix epoch.
    pub fn reconcile(
        &self,
        limits: &Limits,
        input: &ReconcileInput,
        now: Duration,
        imports: Arc<dyn Imports>,
    ) -> Call<ReconcileOutput> {
        let host = self.host(limits, now, Some(imports));
        let groups = input.children.iter().chain(&input.sources);
        let objects: usize = groups.map(|group| group.objects.len()).sum();
        let size = input.parent.len() + objects + input.config.len();
        self.call(limits, host, size, output_size, |store, instance| {
            self.reconciler(store, instance)?.call_apply(store, input)
        })
    }

    pub(crate) fn reconciler(
        &self,
        store: &mut Store<Host>,
        instance: &Instance,
    ) -> wasmtime::Result<Guest> {
        self.reconcile.as_ref().ok_or(CallError::NoExport(Export::Reconcile))?.load(store, instance)
    }
}

fn output_size(output: &ReconcileOutput) -> usize {
    let wanted = output
        .children
        .iter()
        .flat_map(|WantedChild { object, reason }| std::iter::once(object).chain(reason));
    let held = output.held.iter().flat_map(|child| {
        let HeldChild { api_version, kind, namespace, name, reason } = child;
        [api_version, kind, reason].into_iter().chain(namespace).chain(name)
    });
    output.status.iter().chain(wanted).chain(held).map(String::len).sum()
}
