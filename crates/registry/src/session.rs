//! Sends requests to one repository, and handles authentication and redirects.
//!
//! Credentials are sent only after the registry asks for them, and only to the registry and the
//! token service that it names. Any other host that it redirects to gets no credentials, even if
//! that host asks.

use bytes::Bytes;
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::header::{self, HeaderValue};
use reqwest::{Method, Request, Response, StatusCode, Url};
use serde_json::Value;

use crate::blocking::blocking;
use crate::text::sanitize;
use crate::transport::Transport;
use crate::{Access, Credentials, Error, Reference};

const MAX_REDIRECTS: usize = 10;
/// The size limit for a token response or an error response.
const MAX_SMALL_BODY: u64 = 1 << 20;

pub(crate) struct Session {
    transport: Transport,
    /// The repository's URL, with a slash at its end.
    base: Url,
    scope: String,
    credentials: Credentials,
    authorization: Option<HeaderValue>,
    /// The strings to redact from a server's error messages.
    secrets: Vec<String>,
}

impl Session {
    /// `actions` are what a token must allow, such as `pull,push`. Nothing is sent yet.
    pub(crate) async fn new(
        reference: &Reference,
        access: &Access,
        actions: &str,
    ) -> Result<Self, Error> {
        let (host, repository) = (reference.host(), reference.repository());
        let scheme = if access.plain_http { "http" } else { "https" };
        let base = Url::parse(&format!("{scheme}://{host}/v2/{repository}/"))
            .map_err(|error| Error::Refused(format!("{host} is not a host: {error}")))?;
        let settings = access.clone();
        Ok(Self {
            transport: blocking(move || Transport::new(&settings)).await?,
            base,
            scope: format!("repository:{repository}:{actions}"),
            credentials: access.credentials.clone(),
            authorization: None,
            secrets: access.credentials.secrets(),
        })
    }

    /// A request for a path below the repository.
    pub(crate) fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        Request::new(method, url)
    }

    /// Sends a request, and repeats it with credentials if the registry asks for them. An error
    /// status is returned as a response.
    pub(crate) async fn send(&mut self, request: Request) -> Result<Response, Error> {
        let response = self.follow_redirects(&request).await?;
        if response.status() != StatusCode::UNAUTHORIZED || !self.is_registry(response.url()) {
            return Ok(response);
        }
        let offered = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
        let offered = offered.filter_map(|value| value.to_str().ok());
        let challenges: Vec<_> =
            offered.flat_map(|value| ChallengeParser::new(value).map_while(Result::ok)).collect();
        let find = |scheme| {
            challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme))
        };
        let authorization = match (find("Bearer"), find("Basic").and(self.credentials.basic())) {
            (Some(challenge), _) => format!("Bearer {}", self.token(challenge).await?),
            (None, Some(basic)) => basic,
            (None, None) => return Ok(response),
        };
        self.authorization = Some(sensitive_header(authorization)?);
        self.follow_redirects(&request).await
    }

    /// Like [`send`](Self::send), but turns an error status into an error.
    pub(crate) async fn send_checked(&mut self, request: Request) -> Result<Response, Error> {
        let response = self.send(request).await?;
        self.check(response).await
    }

    /// Turns a response with an error status into an error.
    pub(crate) async fn check(&self, response: Response) -> Result<Response, Error> {
        let status = response.status();
        if matches!(status.as_u16(), 401 | 403) && !self.is_registry(response.url()) {
            let host = response.url().origin().ascii_serialization();
            let cause = "which gets no credentials";
            return Err(Error::Refused(format!(
                "the registry sent us to {host}, {cause}: {status}"
            )));
        }
        self.check_status("the registry", response).await
    }

    pub(crate) async fn read(
        &self,
        response: Response,
        what: &str,
        limit: u64,
    ) -> Result<Bytes, Error> {
        self.transport.read(response, what, limit).await
    }

    async fn follow_redirects(&self, request: &Request) -> Result<Response, Error> {
        let mut url = request.url().clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut hop = request.try_clone().expect("no request here has a streaming body");
            if let Some(value) = self.authorization.clone().filter(|_| self.is_registry(&url)) {
                hop.headers_mut().insert(header::AUTHORIZATION, value);
            }
            *hop.url_mut() = url;
            let response = self.transport.send(hop).await?;
            if !response.status().is_redirection() {
                return Ok(response);
            }
            url = location(&response)?;
        }
        Err(Error::Refused(format!("the registry redirects more than {MAX_REDIRECTS} times")))
    }

    async fn token(&mut self, challenge: &ChallengeRef<'_>) -> Result<String, Error> {
        let parameter = |name| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
        let realm =
            realm.ok_or_else(|| Error::refused("the registry names no valid token service"))?;
        let mut url = realm.clone();
        url.query_pairs_mut()
            .append_pair("scope", &self.scope)
            .extend_pairs(parameter("service").map(|service| ("service", service)));
        let mut request = match &self.credentials {
            Credentials::IdentityToken(token) => refresh_request(realm, url, token),
            _ => Request::new(Method::GET, url),
        };
        if let Some(basic) = self.credentials.basic() {
            request.headers_mut().insert(header::AUTHORIZATION, sensitive_header(basic)?);
        }
        let response = self.transport.send(request).await?;
        let response = self.check_status("the registry's token service", response).await?;
        let body = self.read(response, "the token", MAX_SMALL_BODY).await?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let given = |key| body[key].as_str().filter(|token| !token.is_empty());
        let token = given("token").or_else(|| given("access_token"));
        let token =
            token.ok_or_else(|| Error::refused("the registry's token service gave no token"))?;
        self.secrets.insert(0, token.to_owned());
        Ok(token.to_owned())
    }

    async fn check_status(&self, server: &str, response: Response) -> Result<Response, Error> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = self.read(response, "the error", MAX_SMALL_BODY).await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mut message = format!("{server} answered {status}");
        if let Some(detail) = body["errors"][0]["message"].as_str() {
            let forms = self.secrets.iter().filter(|form| !form.is_empty());
            let detail =
                forms.fold(detail.to_owned(), |detail, form| detail.replace(form, "[redacted]"));
            message += &format!(" ({})", sanitize(&detail));
        }
        Err(match (status.as_u16(), &self.credentials) {
            (401 | 403, Credentials::None(why)) => {
                Error::Refused(format!("{message}, and there are no credentials: {why}"))
            }
            (401 | 403, _) => Error::Refused(format!("{message} in spite of the credentials")),
            (408 | 429 | 500.., _) => Error::Unavailable(message),
            _ => Error::Refused(message),
        })
    }

    fn is_registry(&self, url: &Url) -> bool {
        url.origin() == self.base.origin()
    }
}

/// The URL in a response's `Location` header.
pub(crate) fn location(response: &Response) -> Result<Url, Error> {
    let text = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
    let url = text.and_then(|text| response.url().join(text).ok());
    url.ok_or_else(|| Error::refused("the registry's answer lacks a valid Location"))
}

/// Builds the OAuth 2 request that exchanges a refresh token. The query of `form` becomes its body.
fn refresh_request(realm: Url, mut form: Url, token: &str) -> Request {
    form.query_pairs_mut().extend_pairs([
        ("grant_type", "refresh_token"),
        ("client_id", "tributary"),
        ("refresh_token", token),
    ]);
    let mut request = Request::new(Method::POST, realm);
    let kind = HeaderValue::from_static("application/x-www-form-urlencoded");
    request.headers_mut().insert(header::CONTENT_TYPE, kind);
    *request.body_mut() = form.query().map(|query| query.to_owned().into());
    request
}

fn sensitive_header(authorization: String) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::try_from(authorization)
        .map_err(|_| Error::refused("the token holds a character that a header cannot carry"))?;
    value.set_sensitive(true);
    Ok(value)
}
