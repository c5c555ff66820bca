//! What an endpoint's Secret holds. No error here quotes it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;
use k8s_openapi::api::core::v1::Secret;
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use tributary_api::PROMETHEUS_SECRET_TYPE;

#[derive(Default)]
pub(super) struct Credentials {
    pub(super) authorization: Option<HeaderValue>,
    /// Certificates in DER, which stand in for the system's authorities.
    pub(super) authorities: Option<Vec<Vec<u8>>>,
    /// Each form in which a server could repeat them.
    confidential: Vec<String>,
}

impl Credentials {
    pub(super) fn new(secret: &Secret) -> Result<Self, String> {
        let found = secret.type_.as_deref().unwrap_or("Opaque");
        if found != PROMETHEUS_SECRET_TYPE {
            return Err(format!("its type is {found:?}, and must be {PROMETHEUS_SECRET_TYPE:?}"));
        }
        // `stringData` is there in a manifest that no server has seen.
        let text = |key: &str| {
            let written = secret.string_data.as_ref().and_then(|it| Some(it.get(key)?.as_bytes()));
            let bytes = written.or_else(|| Some(&secret.data.as_ref()?.get(key)?.0[..]));
            let text = bytes.map(str::from_utf8).transpose();
            let text = text.map_err(|_| format!("its {key} is not UTF-8"))?;
            // A value that came from a file tends to end in a line break.
            Ok::<_, String>(text.map(|text| text.trim_end_matches(['\r', '\n'])))
        };
        let authorities = text("ca.crt")?.map(certificates).transpose()?;
        let (header, confidential) = match (text("token")?, text("username")?, text("password")?) {
            (None, None, None) if authorities.is_some() => {
                return Ok(Self { authorities, ..Self::default() });
            }
            (None, None, None) => {
                return Err("it has none of the keys token, username, password and ca.crt".into());
            }
            (Some(""), None, None) => return Err("its token is empty".into()),
            (Some(token), None, None) => (format!("Bearer {token}"), vec![token.to_owned()]),
            (None, Some(username), Some(_)) if username.contains(':') => {
                return Err("its username holds a colon, which basic auth cannot carry".into());
            }
            (None, Some(username), Some(password)) => {
                let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
                (format!("Basic {encoded}"), vec![encoded, password.to_owned()])
            }
            _ => return Err("it must have either a token, or a username and a password".into()),
        };
        let mut header = HeaderValue::try_from(header)
            .map_err(|_| "its token holds a character that a header cannot carry")?;
        header.set_sensitive(true);
        Ok(Self { authorization: Some(header), authorities, confidential })
    }

    /// Takes the credentials out of a server's text.
    pub(super) fn redact(&self, text: String) -> String {
        let forms = self.confidential.iter().filter(|form| !form.is_empty());
        forms.fold(text, |text, form| text.replace(form, "[redacted]"))
    }
}

fn certificates(pem: &str) -> Result<Vec<Vec<u8>>, &'static str> {
    let found = CertificateDer::pem_slice_iter(pem.as_bytes()).map(|it| it.map(|der| der.to_vec()));
    let found = found.collect::<Result<Vec<_>, _>>().ok().filter(|found| !found.is_empty());
    found.ok_or("its ca.crt is not a list of certificates in PEM")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(kind: &str, keys: Value) -> Result<Credentials, String> {
        let secret = json!({"metadata": {}, "type": kind, "stringData": keys});
        Credentials::new(&serde_json::from_value(secret).unwrap())
    }

    #[test]
    fn a_secret_of_another_type_is_never_sent() {
        let refusal = read("kubernetes.io/service-account-token", json!({"token": "hunter2"}));
        assert!(refusal.err().unwrap().contains(PROMETHEUS_SECRET_TYPE));
    }

    #[test]
    fn a_token_or_a_password_becomes_a_header_and_is_redacted_from_replies() {
        for (keys, header, redacted) in [
            (json!({"token": "pw\n"}), "Bearer pw", "Bearer [redacted] [redacted]"),
            (
                json!({"username": "me", "password": "pw"}),
                "Basic bWU6cHc=",
                "Basic [redacted] [redacted]",
            ),
        ] {
            let credentials = read(PROMETHEUS_SECRET_TYPE, keys).unwrap();
            assert_eq!(credentials.authorization.as_ref().unwrap(), header);
            assert_eq!(credentials.redact(format!("{header} pw")), redacted);
        }
    }

    #[test]
    fn a_malformed_secret_is_refused_without_being_quoted() {
        for (keys, cause) in [
            (json!({"bearer": "hunter2"}), "none of the keys"),
            (json!({"token": "\n"}), "empty"),
            (json!({"token": "hunter2\nX-Other: 1"}), "a header cannot carry"),
            (json!({"password": "hunter2"}), "either"),
            (json!({"token": "hunter2", "username": "me", "password": "hunter2"}), "either"),
            (json!({"username": "me:hunter2", "password": ""}), "colon"),
            (json!({"ca.crt": "hunter2"}), "PEM"),
        ] {
            let refusal = read(PROMETHEUS_SECRET_TYPE, keys).err().unwrap();
            assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
        }
    }
}
