//! One request on its way to the server, and its reply on the way back.

use std::io::{self, PipeWriter, Read};
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use ureq::http::{Response, StatusCode};

use super::request::{Request, Verb};
use super::watches::WatchesByResource;
use super::wire::{Connection, status};
use crate::client::Client;

/// Only these headers are forwarded. The others describe the connection, not the message.
const REQUEST_HEADERS: [&str; 4] = ["accept", "content-type", "user-agent", "impersonate-user"];
const RESPONSE_HEADERS: [&str; 3] = ["content-type", "retry-after", "warning"];

/// A request that the server has not seen yet. If it is dropped, the connection stays open and
/// silent until the client gives up.
#[must_use = "a dropped call is never answered"]
pub struct Call {
    upstream: Client,
    watches: Arc<WatchesByResource>,
    connection: Arc<Connection>,
    request: Arc<Request>,
    target: String,
}

impl Call {
    pub(super) fn new(
        upstream: Client,
        watches: Arc<WatchesByResource>,
        connection: Arc<Connection>,
        request: Arc<Request>,
    ) -> Self {
        Self { upstream, watches, connection, target: request.target.clone(), request }
    }

    /// The request as it arrived.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Sets a query parameter for the server, such as a smaller `limit`.
    pub fn with_query(mut self, name: &str, value: &str) -> Self {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        let others = query.split('&').filter(|pair| pair.split('=').next() != Some(name));
        let added = format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC));
        self.target = format!("{path}?{}", others.chain([&*added]).collect::<Vec<_>>().join("&"));
        self
    }

    /// Sends it to the server, and delivers the reply. If the server cannot be reached, the
    /// client's connection is cut.
    pub fn pass(self) {
        match self.forward() {
            Ok(response) if self.request.verb == Verb::Watch && response.status().is_success() => {
                let events = response.into_body().into_reader();
                self.watches.of(&self.request.resource).relay(events, self.connection);
            }
            forwarded => match forwarded.and_then(Answer::read) {
                Ok(answer) => self.answer(answer),
                Err(_) => self.cut(),
            },
        }
    }

    /// Sends it to the server, and holds the reply.
    ///
    /// # Panics
    ///
    /// If the server cannot be reached, or for a watch, whose reply has no end.
    #[track_caller]
    pub fn send(self) -> Reply {
        assert_ne!(self.request.verb, Verb::Watch, "pass a watch, and freeze its events");
        match self.forward().and_then(Answer::read) {
            Ok(answer) => Reply { call: self, answer },
            Err(error) => panic!("cannot send {:?}: {error}", self.request),
        }
    }

    /// Answers in the server's place.
    pub fn answer(self, answer: Answer) {
        let _ = self.request.code.set(answer.code.as_u16());
        self.connection.respond(answer.code, &answer.headers, &answer.body);
    }

    /// Answers a watch in the server's place. Each line that is written to the result is an event,
    /// and dropping the result ends the watch. [`Watches`](super::Watches) controls it like any other.
    pub fn serve_watch(self) -> io::Result<PipeWriter> {
        let (events, writer) = io::pipe()?;
        let _ = self.request.code.set(StatusCode::OK.as_u16());
        self.watches.of(&self.request.resource).relay(events, self.connection);
        Ok(writer)
    }

    /// Closes the connection.
    pub fn cut(self) {
        self.connection.cut();
    }

    fn forward(&self) -> Result<Response<ureq::Body>, ureq::Error> {
        let Request { method, headers, body, .. } = &*self.request;
        let headers = headers.iter().filter(|(name, _)| REQUEST_HEADERS.contains(&name.as_str()));
        let response = self.upstream.stream(method, &self.target, headers, body)?;
        let _ = self.request.code.set(response.status().as_u16());
        Ok(response)
    }
}

/// A response from the server that the client has not received yet. If it is dropped, the client
/// never receives it.
#[must_use = "a dropped reply is never delivered"]
pub struct Reply {
    call: Call,
    answer: Answer,
}

impl Reply {
    /// The status code.
    pub fn code(&self) -> u16 {
        self.answer.code.as_u16()
    }

    /// The body, or null if that is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.answer.body).unwrap_or_default()
    }

    /// Sends the response to the client.
    pub fn deliver(self) {
        self.call.answer(self.answer);
    }

    /// Gives the client another answer, as a gateway that timed out does.
    pub fn replace(self, answer: Answer) {
        self.call.answer(answer);
    }

    /// Closes the connection.
    pub fn cut(self) {
        self.call.cut();
    }
}

/// A response that the proxy can give.
#[derive(Clone)]
pub struct Answer {
    code: StatusCode,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Answer {
    /// Builds a response with any status and body.
    ///
    /// # Panics
    ///
    /// If `code` does not have three digits.
    pub fn new(code: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let code = StatusCode::from_u16(code).expect("a status code has three digits");
        Self { code, headers: vec![("content-type", content_type.into())], body: body.into() }
    }

    /// Builds a 200 response with a JSON body.
    pub fn json(body: &Value) -> Self {
        Self::new(200, "application/json", body.to_string())
    }

    /// Builds an error response with a Status as its body, as the API server does.
    pub fn refusal(code: u16, message: &str) -> Self {
        Self::new(code, "application/json", status(code, message).to_string())
    }

    /// Adds a header.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    fn read(response: Response<ureq::Body>) -> Result<Self, ureq::Error> {
        let (head, body) = response.into_parts();
        let mut answer = Self { code: head.status, headers: Vec::new(), body: Vec::new() };
        for name in RESPONSE_HEADERS {
            for value in head.headers.get_all(name) {
                answer = answer.header(name, &String::from_utf8_lossy(value.as_bytes()));
            }
        }
        body.into_reader().read_to_end(&mut answer.body)?;
        Ok(answer)
    }
}
