//! `/healthz`, `/readyz` and `/metrics`. None of them shows anything of an object but its kind.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, Response, StatusCode, header};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::text;
use prometheus_client::registry::Registry;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::Operator;
use crate::aggregation::Aggregations;

/// One more connection ends the oldest, so that idle ones can never shut the kubelet out.
const MAX_CONNECTIONS: usize = 64;
/// A connection carries one request, and lasts no longer than this.
const TIMEOUT: Duration = Duration::from_secs(30);
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

struct Probes {
    aggregations: Arc<Aggregations>,
    registry: Registry,
}

pub(crate) async fn serve(listener: TcpListener, operator: Operator) -> Infallible {
    let (aggregations, mut registry) = (operator.aggregations.clone(), Registry::default());
    registry.register_collector(Box::new(operator));
    let probes = Arc::new(Probes { aggregations, registry });
    let mut connections = Vec::<AbortOnDropHandle<()>>::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.retain(|connection| !connection.is_finished());
                if connections.len() == MAX_CONNECTIONS {
                    drop(connections.remove(0));
                }
                connections.push(AbortOnDropHandle::new(tokio::spawn(probes.clone().talk(stream))));
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

impl Probes {
    async fn talk(self: Arc<Self>, stream: TcpStream) {
        let service = service_fn(|request| std::future::ready(self.answer(&request)));
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        // What went wrong is the client's to report.
        let _ = timeout(TIMEOUT, connection).await;
    }

    fn answer<B>(&self, request: &Request<B>) -> http::Result<Response<Full<bytes::Bytes>>> {
        let plain = |code, line: &str| (code, "text/plain; charset=utf-8", format!("{line}\n"));
        let (code, content_type, body) = match request.uri().path() {
            _ if !matches!(*request.method(), Method::GET | Method::HEAD) => {
                plain(StatusCode::METHOD_NOT_ALLOWED, "use GET")
            }
            "/healthz" => plain(StatusCode::OK, "ok"),
            "/readyz" => match self.aggregations.warmth() {
                Ok(()) => plain(StatusCode::OK, "ok"),
                Err(why) => plain(StatusCode::SERVICE_UNAVAILABLE, &why),
            },
            "/metrics" => {
                let mut page = String::new();
                match text::encode(&mut page, &self.registry) {
                    Ok(()) => (StatusCode::OK, OPEN_METRICS, page),
                    Err(_) => plain(StatusCode::INTERNAL_SERVER_ERROR, "cannot encode the metrics"),
                }
            }
            _ => plain(StatusCode::NOT_FOUND, "there are /healthz, /readyz and /metrics"),
        };
        Response::builder()
            .status(code)
            .header(header::CONTENT_TYPE, content_type)
            .body(body.into())
    }
}
