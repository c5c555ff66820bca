//! The ways in which loading a Plugin fails.

use std::path::PathBuf;
use std::sync::Arc;

use tributary_api::PULL_SECRET_TYPE;
use tributary_registry::{CredentialsError, InvalidReference};
use tributary_runtime::{LoadError, UnpackError};

use crate::namespace::ObjectError;
use crate::resources::SpecError;
use crate::served::ServedName;

/// Why the component that a Plugin's spec names is not in use.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum PluginError {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("spec.source.image: {0}")]
    Reference(InvalidReference),
    #[error(
        "the operator runs with --require-signed-plugins, so it needs source.image and source.verify"
    )]
    SignatureRequired,

    #[error("a `file` source needs the operator to run with --plugin-dir")]
    NoPluginDir,
    #[error("{0} is outside --plugin-dir; give a path inside it")]
    OutsidePluginDir(PathBuf),
    #[error("{0} in --plugin-dir is not a file")]
    NotAFile(PathBuf),
    #[error("cannot read {0} in --plugin-dir: {1}")]
    ReadFile(PathBuf, Arc<std::io::Error>),

    #[error(transparent)]
    Object(#[from] ObjectError),
    #[error(
        "{config_map} has no binaryData under the key {key:?}; create it with \
         `kubectl create configmap --from-file={key}=FILE`"
    )]
    NoBinaryData { config_map: String, key: String },
    #[error("{object} has no data under the key {key:?}")]
    NoData { object: String, key: String },
    #[error("{object}, {key}: {cause}")]
    InvalidEntry { object: String, key: String, cause: Arc<dyn std::error::Error + Send + Sync> },
    #[error("{secret}: its type is {found:?}, and must be {PULL_SECRET_TYPE:?}")]
    PullSecretType { secret: String, found: String },
    #[error("{secret}: {cause}")]
    PullSecret { secret: String, cause: Arc<CredentialsError> },
    /// The pull is retried with backoff.
    #[error("cannot pull {reference}: {cause}")]
    Pull { reference: String, cause: tributary_registry::Error },

    #[error(transparent)]
    Unpack(#[from] UnpackError),
    #[error("{0}")]
    Load(Arc<LoadError>),
    #[error("the compiler crashed on it; see the operator's log")]
    CompilerPanicked,
    #[error(transparent)]
    HeldBack(#[from] Incompatible),
}

/// A new component fails the `check` of Aggregations or Controllers that the active one passes.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the new component would break {user}{}: {cause}", and_more(*others))]
pub(crate) struct Incompatible {
    pub(super) user: ServedName,
    pub(super) cause: String,
    /// How many others it would break.
    pub(super) others: usize,
    /// A `check` can miss its deadline on a busy machine, so such a failure is not final.
    pub(super) is_retryable: bool,
}

fn and_more(count: usize) -> String {
    if count == 0 { String::new() } else { format!(" (and {count} more)") }
}
