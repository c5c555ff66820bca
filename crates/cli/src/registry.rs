//! The flags and credentials for reaching an OCI registry.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use tributary_registry::{
    Access, Authorities, Cache, Credentials, Image, Policy, Pulled, Reference,
};

use crate::block_on::block_on;
use crate::error::BadInput;
use crate::sandbox::cache_dir;

const TIMEOUT: Duration = Duration::from_secs(30);

/// How to reach a registry.
#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Use HTTP without TLS
    #[arg(long)]
    plain_http: bool,
    /// Certificate authorities in PEM, to trust besides the system's
    #[arg(long, value_name = "PATH")]
    ca_file: Option<PathBuf>,
}

impl Flags {
    pub(crate) fn image(&self, reference: Reference) -> Result<Image, BadInput> {
        let authorities = match &self.ca_file {
            Some(path) => read_authorities(path)
                .map_err(|cause| BadInput(format!("--ca-file: {}: {cause}", path.display())))?,
            None => Authorities::default(),
        };
        Ok(image(reference, authorities, self.plain_http))
    }
}

fn read_authorities(path: &Path) -> anyhow::Result<Authorities> {
    let pem = fs::read(path).map_err(|error| anyhow!("cannot read it: {error}"))?;
    Ok(Authorities::from_pem(&pem)?)
}

/// Returns an image with the credentials that Docker's config has for it.
pub(crate) fn image(reference: Reference, authorities: Authorities, plain_http: bool) -> Image {
    let credentials = Credentials::from_docker(&reference);
    Image { reference, access: Access { credentials, authorities, plain_http, timeout: TIMEOUT } }
}

pub(crate) fn pull(image: &Image, policy: Option<&Policy>) -> anyhow::Result<Pulled> {
    let cache = Cache::new(cache_dir().as_deref());
    block_on(image.pull(policy, &cache)).with_context(|| format!("cannot pull {}", image.reference))
}
