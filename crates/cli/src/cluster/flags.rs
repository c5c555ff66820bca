//! The flags that select a cluster, which are the same as kubectl's.

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use kube::Config;
use kube::config::{Kubeconfig, KubeconfigError};
use tributary_client::{check_server, load_context};
use tributary_reconcile::check_namespace;

use crate::error::BadInput;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The kubeconfig file [default: KUBECONFIG, ~/.kube/config, or the Pod's service account]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Flags {
    /// Finds the cluster. A `namespace` replaces that of the context.
    pub(crate) async fn config(&self, namespace: Option<&str>) -> Result<Config, BadInput> {
        let mut config = self.load().map_err(|cause| {
            BadInput(format!("cannot find a cluster: {cause}; see --kubeconfig and --context"))
        })?;
        if let Some(name) = namespace {
            config.default_namespace =
                parse_namespace(name).map_err(|cause| BadInput(format!("--namespace: {cause}")))?;
        }
        Ok(config)
    }

    fn load(&self) -> anyhow::Result<Config> {
        let Self { kubeconfig, context } = self;
        let config = match kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)
        {
            Ok(file) => load_context(&file, context.as_deref())?,
            // The parser's error would quote the lines around the fault, credentials included.
            Err(KubeconfigError::Parse(_)) => bail!("the kubeconfig is malformed"),
            Err(error) if kubeconfig.is_some() || context.is_some() => bail!(error),
            Err(error) => {
                Config::incluster().map_err(|_| anyhow!("{error}, and this is not a Pod"))?
            }
        };
        check_server(&config)?;
        Ok(config)
    }
}

/// Parses the name of an object, such as a Secret or a ServiceAccount.
pub(crate) fn parse_name(name: &str) -> anyhow::Result<String> {
    let is_valid = name.split('.').all(|label| check_namespace(label).is_ok());
    anyhow::ensure!(is_valid, "it may have only lower-case letters, digits, `-` and `.`");
    Ok(name.to_owned())
}

/// Parses a flag that names a namespace.
pub(crate) fn parse_namespace(name: &str) -> anyhow::Result<String> {
    check_namespace(name)?;
    Ok(name.to_owned())
}
