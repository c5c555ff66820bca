//! The two kinds that select parents and run a plugin for each: Aggregation and Controller.

use std::fmt;

use tributary_api::{AggregationSpec, ControllerSpec};
use tributary_reconcile::Rules;

use crate::resources::{Object, SpecError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ServedKind {
    Aggregation,
    Controller,
}

/// Names an Aggregation or a Controller. The two kinds may use the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ServedName {
    pub(crate) kind: ServedKind,
    pub(crate) name: String,
}

impl ServedKind {
    pub(crate) const ALL: [Self; 2] = [Self::Aggregation, Self::Controller];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Aggregation => "Aggregation",
            Self::Controller => "Controller",
        }
    }

    /// The kind as kubectl and the metrics' labels spell it.
    pub(crate) fn lowercase(self) -> &'static str {
        match self {
            Self::Aggregation => "aggregation",
            Self::Controller => "controller",
        }
    }

    pub(crate) fn named(self, name: &str) -> ServedName {
        ServedName { kind: self, name: name.to_owned() }
    }

    /// Validates the spec of an object of this kind.
    pub(crate) fn rules(self, object: &Object) -> Result<Rules, SpecError> {
        Ok(match self {
            Self::Aggregation => Rules::new(&object.spec()?)?,
            Self::Controller => Rules::of_controller(object.key.name(), &object.spec()?)?,
        })
    }

    /// Returns as much of an invalid spec as is needed to turn the parents' conditions `Unknown`.
    pub(crate) fn conditions_only(self, object: &Object) -> Option<Rules> {
        match self {
            Self::Aggregation => Rules::conditions_only(object.spec().ok()?),
            Self::Controller => {
                Rules::conditions_of_controller(object.key.name(), &object.spec().ok()?)
            }
        }
    }

    pub(crate) fn is_suspended(self, object: &Object) -> bool {
        match self {
            Self::Aggregation => object.spec().is_ok_and(|spec: AggregationSpec| spec.suspend),
            Self::Controller => object.spec().is_ok_and(|spec: ControllerSpec| spec.suspend),
        }
    }
}

impl ServedName {
    /// The log fields `aggregation` and `controller`, of which one is set.
    pub(crate) fn log_fields(&self) -> (Option<&str>, Option<&str>) {
        match self.kind {
            ServedKind::Aggregation => (Some(&self.name), None),
            ServedKind::Controller => (None, Some(&self.name)),
        }
    }
}

impl fmt::Display for ServedName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name)
    }
}
