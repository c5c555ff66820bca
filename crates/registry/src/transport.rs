//! Single HTTP exchanges, none of which can take unbounded time or memory.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Certificate, Client, Request, Response, Url, redirect};
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::time::timeout;

use crate::error::quote;
use crate::{Access, Error, text};

/// Certificate authorities to trust besides the system's, which a registry's storage may need.
#[derive(Clone, Debug, Default)]
pub struct Authorities(Vec<Certificate>);

impl Authorities {
    /// Reads one or more certificates.
    pub fn from_pem(pem: &[u8]) -> Result<Self, String> {
        let usable = |der: CertificateDer| {
            RootCertStore::empty().add(der.clone()).ok()?;
            Certificate::from_der(&der).ok()
        };
        let pem = text(pem);
        let found = CertificateDer::pem_slice_iter(pem.as_bytes()).map(|der| usable(der.ok()?));
        let found = found.collect::<Option<Vec<_>>>().filter(|found| !found.is_empty());
        found.map(Self).ok_or_else(|| "it is not a list of certificates in PEM".to_owned())
    }
}

pub(crate) struct Transport {
    client: Client,
    plain_http: bool,
    patience: Duration,
}

impl Transport {
    /// It blocks, to read the system's authorities.
    pub(crate) fn new(registry: &Url, access: &Access) -> Result<Self, Error> {
        // It fails only if there is a provider already.
        #[allow(deprecated, reason = "it must match kube's")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = || {
            let builder = Client::builder()
                .user_agent(concat!("tributary/", env!("CARGO_PKG_VERSION")))
                // reqwest would put the credentials back on a second redirect within another host.
                .redirect(redirect::Policy::none())
                .connect_timeout(access.timeout);
            if is_loopback(registry) { builder.no_proxy() } else { builder }
        };
        let own = || access.authorities.0.clone();
        // A bare container has no authorities of its own.
        let client = builder().tls_certs_merge(own()).build();
        let client = client.or_else(|_| builder().tls_certs_only(own()).build());
        let client = client.map_err(|error| Error::Refused(root_cause(error)))?;
        Ok(Self { client, plain_http: access.plain_http, patience: access.timeout })
    }

    pub(crate) async fn send(&self, request: Request) -> Result<Response, Error> {
        let (host, scheme) = (host(request.url()), request.url().scheme());
        if scheme != "https" && !(scheme == "http" && self.plain_http) {
            return Err(Error::Refused(format!("the registry points to {host} without HTTPS")));
        }
        // An upload is silent for as long as it takes, so only the whole push's deadline bounds it.
        let is_upload =
            request.body().and_then(|it| it.as_bytes()).is_some_and(|it| it.len() > 4096);
        let patience = if is_upload { Duration::MAX } else { self.patience };
        let sent = timeout(patience, self.client.execute(request)).await;
        sent.map_err(|_| self.silence(&host))?.map_err(|error| {
            let cause = root_cause(error);
            let hint = match &cause {
                cause if cause.contains("UnknownIssuer") => {
                    "; give its certificate authority (caConfigMap, or --ca-file)"
                }
                cause if cause.contains("InvalidContentType") => {
                    "; if it has no TLS, allow that (plainHttp, or --plain-http)"
                }
                _ => "",
            };
            Error::Unavailable(format!("cannot reach {host}: {cause}{hint}"))
        })
    }

    /// Reads a body of at most `limit` bytes, whatever its headers say.
    pub(crate) async fn read(
        &self,
        mut response: Response,
        what: &str,
        limit: u64,
    ) -> Result<Bytes, Error> {
        let (host, mut body) = (host(response.url()), Vec::new());
        let cut =
            |error| Error::Unavailable(format!("{what} was cut short: {}", root_cause(error)));
        loop {
            let chunk = timeout(self.patience, response.chunk()).await;
            match chunk.map_err(|_| self.silence(&host))?.map_err(cut)? {
                None => return Ok(body.into()),
                Some(chunk) if (body.len() + chunk.len()) as u64 > limit => {
                    return Err(Error::Refused(format!("{what} is larger than {limit} bytes")));
                }
                Some(chunk) => body.extend_from_slice(&chunk),
            }
        }
    }

    fn silence(&self, host: &str) -> Error {
        Error::Unavailable(format!("{host} gave no answer in {:?}", self.patience))
    }
}

/// All that messages tell of a URL, since its query may be a signature.
fn host(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", quote(url.host_str().unwrap_or_default()))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The outer errors of an HTTP stack say little.
fn root_cause(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    let chain = std::iter::successors(Some(error), |&error| error.source());
    quote(&chain.last().unwrap_or(error).to_string())
}
