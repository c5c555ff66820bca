//! A Plugin resource's spec, validated.

use std::path::PathBuf;
use std::time::Duration;

use tributary_api::{DataKey, Keyless, PluginSource, PluginSpec, Verify};
use tributary_sandbox::Limits;

use crate::failure::{At, Invalid};
use crate::limits::parse_limits;

/// Where a component's bytes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// In a file, relative to a folder that the caller knows.
    File(PathBuf),
    /// In a ConfigMap's `binaryData`.
    ConfigMap {
        /// The ConfigMap's name.
        name: String,
        /// The entry's key.
        key: String,
    },
    /// In a registry.
    Image(ImageRules),
}

/// How to pull a component.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageRules {
    /// The image reference, which has not been parsed yet.
    pub reference: String,
    /// The name of the Secret with the credentials.
    pub pull_secret: Option<String>,
    /// The name and key of the ConfigMap with further certificate authorities.
    pub authorities: Option<(String, String)>,
    /// Whether to use plain HTTP instead of TLS.
    pub plain_http: bool,
    /// How often a tag is checked.
    pub interval: Duration,
    /// Who must have signed it.
    pub verify: Option<VerifyRules>,
}

/// Who must have signed an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyRules {
    /// Whether the public keys or the trusted root are in a Secret, and not in a ConfigMap.
    pub is_in_secret: bool,
    /// That object's name.
    pub name: String,
    /// The entry's key.
    pub key: String,
    /// The issuer and the subject of a keyless signature. The entry is then a trusted root.
    pub identity: Option<(String, String)>,
}

impl VerifyRules {
    fn new(Verify { secret, config_map, keyless }: Verify) -> Result<Self, Invalid> {
        let is_in_secret = secret.is_some();
        let (DataKey { name, key }, default_key, identity) = match (secret, config_map, keyless) {
            (Some(keys), None, None) | (None, Some(keys), None) => (keys, "cosign.pub", None),
            (None, None, Some(Keyless { issuer, subject, trusted_root })) => {
                (trusted_root, "trusted_root.json", Some((issuer, subject)))
            }
            _ => {
                let cause = "set exactly one of secret, configMap and keyless";
                return Err(Invalid::new("spec.source.verify", cause));
            }
        };
        Ok(Self { is_in_secret, name, key: key.unwrap_or_else(|| default_key.into()), identity })
    }
}

impl Location {
    fn new(source: PluginSource) -> Result<Self, Invalid> {
        let PluginSource {
            image,
            pull_secret,
            ca_config_map,
            plain_http,
            interval,
            verify,
            config_map,
            file,
        } = source;
        let has_settings = pull_secret.is_some()
            || ca_config_map.is_some()
            || plain_http.is_some()
            || interval.is_some();
        let wrong = |cause| Err(Invalid::new("spec.source", cause));
        match (image, config_map, file) {
            (Some(reference), None, None) => Ok(Self::Image(ImageRules {
                reference,
                pull_secret: pull_secret.map(|secret| secret.name),
                authorities: ca_config_map
                    .map(|entry| (entry.name, entry.key.unwrap_or_else(|| "ca.crt".to_owned()))),
                plain_http: plain_http.unwrap_or_default(),
                interval: parse_interval(interval)?,
                verify: verify.map(VerifyRules::new).transpose()?,
            })),
            (None, ..) if verify.is_some() => wrong("verify goes with image"),
            (None, ..) if has_settings => {
                wrong("pullSecret, caConfigMap, plainHttp and interval go with image")
            }
            (None, Some(entry), None) => Ok(Self::ConfigMap {
                name: entry.name,
                key: entry.key.unwrap_or_else(|| "plugin.wasm".to_owned()),
            }),
            (None, None, Some(file)) => Ok(Self::File(file.into())),
            _ => wrong("set exactly one of image, configMap and file"),
        }
    }
}

/// A Plugin's validated spec.
#[derive(Clone, Debug)]
pub struct PluginRules {
    /// Where the component is.
    pub location: Location,
    /// The limits on one call.
    pub limits: Limits,
    /// The only digest that the component may have, if the spec pins one.
    pub digest: Option<String>,
}

impl PluginRules {
    /// Validates a spec.
    pub fn new(spec: &PluginSpec) -> Result<Self, Invalid> {
        let location = Location::new(spec.source.clone())?;
        let digest = spec.sha256.as_deref().map(parse_digest).transpose()?;
        let limits = parse_limits(spec.limits.as_ref(), "spec.limits")?;
        Ok(Self { location, digest, limits })
    }
}

fn parse_interval(given: Option<tributary_api::Duration>) -> Result<Duration, Invalid> {
    let Some(text) = given else { return Ok(Duration::from_secs(300)) };
    let path = "spec.source.interval";
    let interval = text.parse().at(path)?;
    if interval < Duration::from_secs(1) {
        return Err(Invalid::new(path, "it must be at least 1s"));
    }
    Ok(interval)
}

fn parse_digest(text: &str) -> Result<String, Invalid> {
    let hex = text.strip_prefix("sha256:").unwrap_or(text);
    if hex.len() != 64 || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        let cause = format!("{text:?} is not a SHA-256: expected 64 hexadecimal digits");
        return Err(Invalid::new("spec.sha256", cause));
    }
    Ok(format!("sha256:{}", hex.to_ascii_lowercase()))
}
