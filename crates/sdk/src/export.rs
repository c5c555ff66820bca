//! The macros that make a type a component's export.

use crate::{Aggregate, Pieces, Reconcile, Result, Transform};

/// Builds an aggregator, which may borrow, from its configuration.
pub trait AggregateExport {
    /// Parses `config`.
    fn load(config: &str) -> Result<impl Aggregate>;
}

/// Builds an aggregator that works in pieces from its configuration.
pub trait PiecesExport {
    /// Parses `config`.
    fn load(config: &str) -> Result<impl Pieces>;
}

/// Builds a controller, which may borrow, from its configuration.
pub trait ReconcileExport {
    /// Parses `config`.
    fn load(config: &str) -> Result<impl Reconcile>;
}

/// Builds a transform, which may borrow, from its configuration.
pub trait TransformExport {
    /// Parses `config`.
    fn load(config: &str) -> Result<impl Transform>;
}

/// Exports a type that implements [`Aggregate`] and `Deserialize` as the component's aggregator.
///
/// A type that borrows from its configuration is written `Name<'_>`.
#[macro_export]
macro_rules! export_aggregate {
    ($plugin:ty) => {
        $crate::__export!($plugin, AggregateExport, Aggregate, aggregator);
    };
}

/// Exports a type that implements [`Pieces`]. The type needs [`export_aggregate!`] too.
#[macro_export]
macro_rules! export_pieces {
    ($plugin:ty) => {
        $crate::__export!($plugin, PiecesExport, Pieces, in_pieces);
    };
}

/// Exports a type that implements [`Reconcile`] and `Deserialize` as the component's controller.
///
/// A type that borrows from its configuration is written `Name<'_>`.
#[macro_export]
macro_rules! export_reconcile {
    ($plugin:ty) => {
        $crate::__export!($plugin, ReconcileExport, Reconcile, controller);
    };
}

/// Exports a type that implements [`Transform`] and `Deserialize` as the component's transform.
///
/// A type that borrows from its configuration is written `Name<'_>`.
#[macro_export]
macro_rules! export_transform {
    ($plugin:ty) => {
        $crate::__export!($plugin, TransformExport, Transform, transformer);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($plugin:ty, $export:ident, $role:ident, $world:ident) => {
        const _: () = {
            struct __TributaryExport;

            impl $crate::__private::$export for __TributaryExport {
                fn load(config: &str) -> $crate::Result<impl $crate::$role> {
                    $crate::__private::config::<$plugin>(config)
                }
            }

            #[cfg(target_arch = "wasm32")]
            $crate::__private::$world::export!(
                __TributaryExport with_types_in $crate::__private::$world
            );

            // Natively nothing is exported, and without this the plugin would be dead code.
            let _ = <__TributaryExport as $crate::__private::$export>::load;
        };
    };
}
