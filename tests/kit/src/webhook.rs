//! An admission webhook on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::certificate::Certificate;
use crate::crypto;

/// Takes an object, and returns a JSON Patch for it, or the message with which to refuse it.
pub type Admit = fn(&Value) -> Result<Value, String>;

/// Starts a webhook that lasts as long as the process. Returns the MutatingWebhookConfiguration that
/// sends it every create and update in one namespace.
pub fn mutating_webhook(namespace: &str, admit: Admit) -> Result<Value> {
    let Certificate { pem, key } = Certificate::self_signed(&["127.0.0.1"])?;
    let chain = vec![CertificateDer::from_pem_slice(pem.as_bytes())?];
    let config = ServerConfig::builder_with_provider(crypto::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes())?)?;
    let (config, listener) = (Arc::new(config), TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
    let url = format!("https://{}/", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let connection = ServerConnection::new(config.clone());
            thread::spawn(move || serve(StreamOwned::new(connection?, stream), admit));
        }
    });
    Ok(json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": namespace},
        "webhooks": [{
            "name": "webhook.tributary.test",
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(pem)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{
                "apiGroups": ["*"],
                "apiVersions": ["*"],
                "resources": ["*"],
                "operations": ["CREATE", "UPDATE"],
                "scope": "Namespaced",
            }],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }],
    }))
}

fn serve(stream: impl Read + Write, admit: Admit) -> Result<()> {
    let mut reader = BufReader::new(stream);
    let head = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = head.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last();
    let body = (&mut reader).take(length.context("the request has no length")?);
    let mut review: Value = io::read_to_string(body)?.parse()?;
    let request = review["request"].take();
    review["response"] = match admit(&request["object"]) {
        Ok(patch) => {
            let patch = BASE64_STANDARD.encode(patch.to_string());
            json!({"uid": request["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch})
        }
        Err(why) => json!({"uid": request["uid"], "allowed": false, "status": {"message": why}}),
    };
    let (body, stream) = (review.to_string(), reader.get_mut());
    let head = "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-type: application/json";
    write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())?;
    Ok(stream.flush()?)
}
