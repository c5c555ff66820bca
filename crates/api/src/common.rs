//! Values that several resources share.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ValueError;

pub(crate) const API_VERSION: &str = r"^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]+$";
pub(crate) const KIND: &str = r"^[A-Za-z][-A-Za-z0-9]*$";

/// A length of time, such as `250ms`, `1s` or `1h30m`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Duration(
    #[schemars(length(max = 32), pattern(r"^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$"))] pub String,
);

impl Duration {
    /// Parses the duration, which must be neither negative nor longer than a year.
    pub fn parse(&self) -> Result<std::time::Duration, ValueError> {
        const YEAR: std::time::Duration = std::time::Duration::from_secs(365 * 24 * 3600);
        let text = &self.0;
        let duration: std::time::Duration = match text.parse::<kube::core::Duration>() {
            Ok(parsed) if text.starts_with(|c: char| c.is_ascii_digit()) => parsed.into(),
            _ => return Err(ValueError::NotADuration(text.clone())),
        };
        if duration > YEAR { Err(ValueError::LongerThanAYear(text.clone())) } else { Ok(duration) }
    }
}

/// A number of bytes, such as `512Ki` or `128Mi`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Size(#[schemars(length(max = 16), pattern(r"^[0-9]+(k|M|G|Ki|Mi|Gi)?$"))] pub String);

impl Size {
    /// Parses the size into a number of bytes.
    pub fn parse(&self) -> Result<u64, ValueError> {
        let text = &self.0;
        let digits = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
        let unit: Option<u64> = match &text[digits..] {
            "" => Some(1),
            "k" => Some(1_000),
            "M" => Some(1_000_000),
            "G" => Some(1_000_000_000),
            "Ki" => Some(1 << 10),
            "Mi" => Some(1 << 20),
            "Gi" => Some(1 << 30),
            _ => None,
        };
        unit.and_then(|unit| unit.checked_mul(text[..digits].parse().ok()?))
            .ok_or_else(|| ValueError::NotASize(text.clone()))
    }
}

/// A JSON Pointer, such as `/status/phase`. A `*` segment stands for every element or key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Pointer(#[schemars(length(max = 1024), pattern(r"^(/([^/~]|~[01])*)*$"))] pub String);

/// The name of a namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Namespace(
    #[schemars(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))] pub String,
);

/// A kind in any API group, such as `Widget`, or in one, such as `Widget.example.com`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct KindName(
    #[schemars(length(max = 317), pattern(r"^[A-Za-z][-A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$"))]
    pub  String,
);

/// A Kubernetes label selector. Every requirement must hold.
// k8s-openapi's type is not used, because it ignores a misspelt field and then selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LabelSelector {
    /// Labels that must have exactly these values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub match_labels: BTreeMap<String, String>,
    /// Further requirements.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<LabelRequirement>,
}

/// One requirement on a label.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LabelRequirement {
    /// The label's key.
    pub key: String,
    /// How the label relates to `values`.
    pub operator: LabelOperator,
    /// At least one for `In` and `NotIn`; none for `Exists` and `DoesNotExist`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
}

/// How a label relates to a requirement's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LabelOperator {
    /// It has one of them.
    In,
    /// It is absent, or has none of them.
    NotIn,
    /// It is present.
    Exists,
    /// It is absent.
    DoesNotExist,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_use_go_syntax() {
        let millis = |text: &str| Duration(text.into()).parse().map(|d| d.as_millis());
        assert_eq!(millis("250ms"), Ok(250));
        assert_eq!(millis("1h30m"), Ok(5_400_000));
        assert_eq!(millis("0"), Ok(0));
        for bad in ["", "5", "-1s", "1d", "soon", "9000h"] {
            assert!(millis(bad).unwrap_err().to_string().contains(&format!("{bad:?}")));
        }
    }

    #[test]
    fn sizes_take_binary_and_decimal_units() {
        let bytes = |text: &str| Size(text.into()).parse().ok();
        assert_eq!(bytes("128Mi"), Some(128 << 20));
        assert_eq!(bytes("2k"), Some(2000));
        assert_eq!(bytes("77"), Some(77));
        for bad in ["", "Mi", "1MB", "-1", "99999999999999999999Gi", "99999999999Gi"] {
            assert_eq!(bytes(bad), None, "{bad}");
        }
    }
}
