//! Acting as a ServiceAccount.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::client::{Client, text};
use crate::control_plane::ControlPlane;
use crate::process::Scratch;

/// A token that the API server has issued for a ServiceAccount, as it would for a Pod.
pub struct ServiceAccount {
    client: Client,
    dir: Scratch,
}

impl ServiceAccount {
    /// Asks for a token. The account must exist.
    pub fn sign_in(plane: &ControlPlane, namespace: &str, name: &str) -> Result<Self> {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest"});
        let issued = plane.client().request("POST", &path, Some(("application/json", &request)))?;
        let token = text(&issued["status"]["token"]);

        let mut config: Value = serde_json::from_slice(&fs::read(plane.kubeconfig())?)?;
        config["users"][0]["user"] = json!({"token": token});
        let authority = text(&config["clusters"][0]["cluster"]["certificate-authority-data"]);
        let authority = String::from_utf8(BASE64_STANDARD.decode(authority)?)?;
        let client = Client::new(plane.url(), &authority, token)?;
        let account = Self { client, dir: Scratch::new("service-account")? };
        fs::write(account.kubeconfig(), config.to_string())?;
        Ok(account)
    }

    /// A client with the account's rights.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A kubeconfig with the account's rights.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }
}
