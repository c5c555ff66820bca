//! Names and reads an object that may be an Aggregation or a Controller.

use std::fmt;

use tributary_api::{AggregationSpec, ControllerSpec};
use tributary_reconcile::{Rules, ServedKind};

use crate::resources::{Object, SpecError};

/// Names an Aggregation or a Controller. The two kinds may use the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ServedName {
    pub(crate) kind: ServedKind,
    pub(crate) name: String,
}

impl ServedName {
    pub(crate) fn new(kind: ServedKind, name: &str) -> Self {
        Self { kind, name: name.to_owned() }
    }

    /// The log fields `aggregation` and `controller`, of which one is set.
    pub(crate) fn log_fields(&self) -> (Option<&str>, Option<&str>) {
        self.kind.log_fields(Some(&self.name))
    }
}

impl fmt::Display for ServedName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

impl Object {
    /// Validates the spec of an object of this kind.
    pub(crate) fn rules(&self, kind: ServedKind) -> Result<Rules, SpecError> {
        Ok(match kind {
            ServedKind::Aggregation => Rules::new(&self.spec()?)?,
            ServedKind::Controller => Rules::of_controller(self.key.name(), &self.spec()?)?,
        })
    }

    /// Returns as much of an invalid spec as is needed to turn the parents' conditions `Unknown`.
    pub(crate) fn conditions_only(&self, kind: ServedKind) -> Option<Rules> {
        match kind {
            ServedKind::Aggregation => Rules::conditions_only(self.spec().ok()?),
            ServedKind::Controller => {
                Rules::conditions_of_controller(self.key.name(), &self.spec().ok()?)
            }
        }
    }

    pub(crate) fn is_suspended(&self, kind: ServedKind) -> bool {
        match kind {
            ServedKind::Aggregation => self.spec().is_ok_and(|spec: AggregationSpec| spec.suspend),
            ServedKind::Controller => self.spec().is_ok_and(|spec: ControllerSpec| spec.suspend),
        }
    }
}
