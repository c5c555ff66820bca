//! Builds the HTTP service for one set of credentials: TCP, a proxy, TLS, and then kube's layers.

use std::sync::Arc;

use http::uri::Scheme;
use http::{Request, Response, Uri};
use hyper::body::Incoming;
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::{AuthError, Body, ConfigExt, RustlsTlsError};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, Service, ServiceBuilder};
use tributary_network::Verifier;

use super::error::ConnectError;

pub(super) type HttpService = BoxCloneSyncService<Request<Body>, Response<Incoming>, BoxError>;

/// A connection keeps its read buffer, which a large response would grow to 400 KiB by default. This
/// is also the limit for a response's headers.
const MAX_BUFFER_SIZE: usize = 64 << 10;

pub(super) fn build(config: &Config) -> Result<HttpService, ConnectError> {
    let tls = tls_config(config)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    // A request must not wait for the acknowledgement of the bytes before it.
    tcp.set_nodelay(true);
    let Some(proxy) = &config.proxy_url else { return over(tcp, tls, config) };

    // The matcher only splits the proxy's URL into an address and decoded credentials.
    let proxy = Matcher::builder().all(proxy.to_string()).build().intercept(&config.cluster_url);
    let proxy = proxy.ok_or(ConnectError::Proxy)?;
    if matches!(proxy.uri().scheme_str(), Some("socks5" | "socks5h")) {
        let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.to_owned(), password.to_owned());
        }
        return over(socks, tls, config);
    }
    // As in client-go, an `https` proxy is verified with the cluster's own settings.
    let mut tunnel = Tunnel::new(proxy.uri().clone(), with_tls(tcp, tls.clone(), config)?);
    if let Some(authorization) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    over(tunnel, tls, config)
}

/// Builds the service on a connector that opens a stream to the server.
fn over<C>(connector: C, tls: ClientConfig, config: &Config) -> Result<HttpService, ConnectError>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + Read + Write + Send + Unpin + 'static,
    C::Future: Send + 'static,
    C::Error: Into<BoxError>,
{
    let mut connector = TimeoutConnector::new(with_tls(connector, tls, config)?);
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_read_timeout(config.read_timeout);
    connector.set_write_timeout(config.write_timeout);
    let client: Client<_, Body> = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http1_max_buf_size(MAX_BUFFER_SIZE)
        .build(connector);
    let auth = config.auth_layer().map_err(|error| match error {
        kube::Error::Auth(AuthError::ReadTokenFile(cause, path)) => {
            ConnectError::Read { path, cause }
        }
        _ => ConnectError::Credentials,
    })?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(auth)
        .layer(config.extra_headers_layer().map_err(|_| ConnectError::Impersonation)?)
        .map_err(BoxError::from)
        .service(client);
    Ok(HttpService::new(service))
}

/// Adds TLS to the streams that `connector` opens for `https` URLs.
fn with_tls<C>(
    connector: C,
    tls: ClientConfig,
    config: &Config,
) -> Result<HttpsConnector<C>, ConnectError> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = &config.tls_server_name {
        let name = ServerName::try_from(name.clone()).map_err(|_| ConnectError::ServerName)?;
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    Ok(builder.enable_http1().wrap_connector(connector))
}

fn tls_config(config: &Config) -> Result<ClientConfig, ConnectError> {
    // kube loads the client certificate. It gets no authorities, because its verifier is replaced.
    let mut identity = config.clone();
    identity.root_cert = Some(Vec::new());
    let mut tls = identity.rustls_client_config().map_err(|error| match error {
        kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(cause)) => {
            ConnectError::Identity(cause)
        }
        _ => ConnectError::IncompleteIdentity,
    })?;
    if !config.accept_invalid_certs {
        let verifier = verifier(config).map_err(ConnectError::Authorities)?;
        tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    }
    Ok(tls)
}

fn verifier(config: &Config) -> Result<Verifier, rustls::Error> {
    let mut urls = config.proxy_url.iter().chain([&config.cluster_url]);
    match &config.root_cert {
        Some(authorities) => Verifier::new(authorities.iter().cloned().map(Into::into).collect()),
        None if urls.any(|url| url.scheme() == Some(&Scheme::HTTPS)) => {
            Verifier::with_system(Vec::new())
        }
        // Plain HTTP must work on a system that has no authorities to load.
        None => Verifier::new(Vec::new()),
    }
}
