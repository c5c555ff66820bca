//! Credentials, from Docker's config or a pull secret. No message here quotes either.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, io, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential_from_reader};
use serde_json::{Value, json};

use crate::{Reference, text};

/// A helper may wait for a person to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);

/// What to answer when a registry asks who is there.
#[derive(Clone, PartialEq, Eq)]
pub enum Credentials {
    /// Nothing, for this reason, which is told if the registry refuses.
    None(String),
    /// A user's name and password.
    Password(String, String),
    /// A refresh token, for the registry's token service.
    IdentityToken(String),
}

impl Credentials {
    /// Looks in Docker's config, and runs the credential helper that it names. It blocks.
    ///
    /// No fault is fatal here, since the registry may need no credentials.
    pub fn from_docker(reference: &Reference) -> Self {
        let folder = env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
        let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
            return Self::None("there is no home folder, and DOCKER_CONFIG is not set".to_owned());
        };
        let path = folder.join("config.json");
        Self::from_file(&path, reference)
            .unwrap_or_else(|cause| Self::None(format!("{}: {cause}", path.display())))
    }

    /// Reads a pull secret's `.dockerconfigjson`. A helper that it names is never run.
    pub fn from_pull_secret(config: &[u8], reference: &Reference) -> Result<Self, String> {
        let config = parse(config)?;
        let Some(key) = best_key(&config["auths"], reference) else {
            return Ok(Self::None(format!(
                "the pull secret has no entry for {}",
                reference.host()
            )));
        };
        resolve(&json!({"auths": {key: entry(&config, key)}}), key)
    }

    fn from_file(path: &Path, reference: &Reference) -> Result<Self, String> {
        let config = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => json!({}),
            read => parse(&read.map_err(|error| error.to_string())?)?,
        };
        // A helper knows a registry by the key that `docker login` left in the file.
        let key = best_key(&config["credHelpers"], reference)
            .or_else(|| best_key(&config["auths"], reference))
            .unwrap_or(reference.host())
            .to_owned();
        let chosen = json!({
            "auths": {&key: entry(&config, &key)},
            "credHelpers": config["credHelpers"],
            "credsStore": config["credsStore"].as_str().filter(|name| !name.is_empty()),
        });
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(resolve(&chosen, &key)));
        let silent = |_| format!("its credential helper gave no answer in {HELPER_TIMEOUT:?}");
        receiver.recv_timeout(HELPER_TIMEOUT).map_err(silent)?
    }

    /// The value of an `Authorization` header, for a password.
    pub(crate) fn basic(&self) -> Option<String> {
        let Self::Password(user, password) = self else { return None };
        Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
    }

    /// Each form in which a server could repeat them.
    pub(crate) fn confidential(&self) -> Vec<String> {
        match self {
            Self::None(_) => Vec::new(),
            Self::Password(user, password) => {
                vec![BASE64_STANDARD.encode(format!("{user}:{password}")), password.clone()]
            }
            Self::IdentityToken(token) => vec![token.clone()],
        }
    }
}

fn parse(config: &[u8]) -> Result<Value, String> {
    let config = serde_json::from_str(&text(config)).ok().filter(Value::is_object);
    config.ok_or_else(|| "it is not a JSON object".to_owned())
}

/// An entry of `auths`, without the empty fields that some tools write.
fn entry(config: &Value, key: &str) -> Value {
    let mut fields = config["auths"][key].as_object().cloned().unwrap_or_default();
    fields.retain(|_, value| value != "");
    fields.into()
}

fn resolve(config: &Value, key: &str) -> Result<Credentials, String> {
    use CredentialRetrievalError::*;
    let absent = || format!("it has no login for {key}");
    match get_credential_from_reader(config.to_string().as_bytes(), key) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(Credentials::Password(user, password))
        }
        Ok(DockerCredential::IdentityToken(token)) => Ok(Credentials::IdentityToken(token)),
        Err(NoCredentialConfigured) => Err(absent()),
        Err(HelperFailure { stdout, .. }) if stdout.contains("not found") => Err(absent()),
        Err(HelperFailure { helper, .. }) => Err(format!("`{helper} get` failed for {key}")),
        Err(HelperCommunicationError) => Err("its credential helper cannot be run".to_owned()),
        Err(MalformedHelperResponse) => Err("its credential helper's answer is malformed".into()),
        Err(_) => Err(format!("its entry for {key} is malformed")),
    }
}

/// The most specific key that covers a reference.
fn best_key<'a>(entries: &'a Value, reference: &Reference) -> Option<&'a str> {
    let keys = entries.as_object()?.keys();
    let ranked = keys.filter_map(|key| Some((specificity(key, reference)?, key.as_str())));
    ranked.max().map(|(_, key)| key)
}

/// As for the kubelet, a key may have a scheme, `*` for a label of the host, and a path.
fn specificity(key: &str, reference: &Reference) -> Option<(usize, bool)> {
    let bare = key.split_once("://").map_or(key, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = bare.split_once('/').unwrap_or((bare, ""));
    let path = if matches!(path, "v1" | "v2") { "" } else { path };
    let fits = |name: &str| {
        // A `*` never stands for the last label, which holds the port.
        let last = name.split('.').count() - 1;
        let mut labels = host.split('.').zip(name.split('.')).enumerate();
        host.split('.').count() == last + 1
            && labels.all(|(at, (own, other))| {
                own.eq_ignore_ascii_case(other) || own == "*" && at < last
            })
    };
    let rest = reference.repository().strip_prefix(path)?;
    let covers = path.is_empty() || rest.is_empty() || rest.starts_with('/');
    (covers && reference.host_names().into_iter().any(fits))
        .then(|| (path.len(), !host.contains('*')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(config: Value, reference: &str) -> Result<Credentials, String> {
        Credentials::from_pull_secret(config.to_string().as_bytes(), &reference.parse().unwrap())
    }

    #[test]
    fn the_most_specific_entry_is_used_and_never_another_hosts() {
        let login = |user: &str| json!({"username": user, "password": "pw", "auth": ""});
        let config = json!({"auths": {
            "https://registry.example/v1/": login("host"),
            "registry.example/team": login("team"),
            "registry.example:5000": login("port"),
            "*.registry.example": login("any"),
            "eu.registry.example": login("eu"),
        }});
        for (reference, expected) in [
            ("registry.example/a", Some("host")),
            ("registry.example/team/a", Some("team")),
            ("registry.example/teams/a", Some("host")),
            ("registry.example:5000/team/a", Some("port")),
            ("us.registry.example/a", Some("any")),
            ("eu.registry.example/a", Some("eu")),
            ("registry.example:5001/a", None),
            ("a.eu.registry.example/a", None),
            ("registry.example.other.example/a", None),
        ] {
            let user = match read(config.clone(), reference).unwrap() {
                Credentials::Password(user, _) => Some(user),
                _ => None,
            };
            assert_eq!(user.as_deref(), expected, "{reference}");
        }
    }

    #[test]
    fn a_pull_secret_runs_no_helper_and_is_never_quoted() {
        let helpers = json!({"registry.example": "absent"});
        let entry = |entry: Value| json!({"registry.example": entry});
        for (config, cause) in [
            (json!({"auths": entry(json!({})), "credHelpers": helpers}), "no login"),
            (json!({"auths": entry(json!({})), "credsStore": "absent"}), "no login"),
            (json!({"auths": entry(json!({"auth": "hunter2"}))}), "malformed"),
            (json!("hunter2"), "not a JSON object"),
        ] {
            let refusal = read(config, "registry.example/a").err().unwrap();
            assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
        }
    }
}
