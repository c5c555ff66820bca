//! Calls to the optional interface `pieces`.
//!
//! Its records have the same shapes as those of `aggregate`, so the same Rust types serve for both.

use std::sync::Arc;
use std::time::Duration;

use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Instance, Lift, Lower};

use crate::call::{Call, CallError, Component, Export, Returned, input_size, output_size};
use crate::host::{Host, Imports};
use crate::limits::Limits;
use crate::{Input, Needs, Output};

/// Where a component has the interface's functions.
pub(crate) struct Functions {
    check: ComponentExportIndex,
    summarize: ComponentExportIndex,
    merge: ComponentExportIndex,
    finish: ComponentExportIndex,
}

impl Functions {
    pub(crate) fn find(
        component: &wasmtime::component::Component,
        interface: &ComponentExportIndex,
    ) -> Result<Self, String> {
        let find = |name| {
            let found = component.get_export_index(Some(interface), name);
            found.ok_or_else(|| format!("it has no function `{name}`"))
        };
        Ok(Self {
            check: find("check")?,
            summarize: find("summarize")?,
            merge: find("merge")?,
            finish: find("finish")?,
        })
    }
}

impl Component {
    /// Whether it exports `pieces`.
    pub fn has_pieces(&self) -> bool {
        self.pieces.is_some()
    }

    /// Calls `pieces.summarize`, with the clock fixed at the Unix epoch.
    pub fn summarize(&self, limits: &Limits, piece: &Input) -> Call<String> {
        let host = self.host(limits, Duration::ZERO, None);
        self.call(limits, host, input_size(piece), String::len, |store, instance| {
            self.invoke(store, instance, |functions| &functions.summarize, (piece,))
        })
    }

    /// Calls `pieces.merge`, with the clock fixed at the Unix epoch.
    pub fn merge(&self, limits: &Limits, partials: &[&str], config: &str) -> Call<String> {
        let host = self.host(limits, Duration::ZERO, None);
        let size = partials.iter().chain([&config]).map(|text| text.len()).sum();
        self.call(limits, host, size, String::len, |store, instance| {
            self.invoke(store, instance, |functions| &functions.merge, (partials, config))
        })
    }

    /// Calls `pieces.finish`, with the clock fixed at `now`, counted from the Unix epoch.
    pub fn finish(
        &self,
        limits: &Limits,
        (input, partial): (&Input, &str),
        now: Duration,
        imports: Arc<dyn Imports>,
    ) -> Call<Output> {
        let host = self.host(limits, now, Some(imports));
        let size = input_size(input) + partial.len();
        self.call(limits, host, size, output_size, |store, instance| {
            self.invoke(store, instance, |functions| &functions.finish, (input, partial))
        })
    }

    pub(crate) fn check_pieces(
        &self,
        store: &mut Store<Host>,
        instance: &Instance,
        config: &str,
    ) -> Returned<Needs> {
        self.invoke(store, instance, |functions| &functions.check, (config,))
    }

    fn invoke<T: Lift>(
        &self,
        store: &mut Store<Host>,
        instance: &Instance,
        function: fn(&Functions) -> &ComponentExportIndex,
        arguments: impl ComponentNamedList + Lower,
    ) -> Returned<T> {
        let functions = self.pieces.as_ref().ok_or(CallError::NoExport(Export::Pieces))?;
        let function = instance.get_typed_func(&mut *store, function(functions))?;
        let (returned,): (Result<T, String>,) = function.call(store, arguments)?;
        Ok(returned)
    }
}
