//! Requests to one repository: challenges, tokens and redirects.
//!
//! Credentials are sent only when the registry asks, and only to it and the token service that it
//! names. A host that it redirects to gets none, and cannot ask.

use bytes::Bytes;
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::header::{self, HeaderValue};
use reqwest::{Method, Request, Response, StatusCode, Url};
use serde_json::Value;

use crate::error::quote;
use crate::transport::Transport;
use crate::{Access, Credentials, Error, Reference, blocking};

const MAX_REDIRECTS: usize = 10;
/// For a token, and for an error's text.
const MAX_SMALL_BODY: u64 = 1 << 20;

pub(crate) struct Session {
    transport: Transport,
    /// The repository's URL, with a slash at its end.
    base: Url,
    scope: String,
    credentials: Credentials,
    authorization: Option<HeaderValue>,
    /// What to take out of a server's text.
    confidential: Vec<String>,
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
        let (registry, settings) = (base.clone(), access.clone());
        Ok(Self {
            transport: blocking(move || Transport::new(&registry, &settings)).await?,
            base,
            scope: format!("repository:{repository}:{actions}"),
            credentials: access.credentials.clone(),
            authorization: None,
            confidential: access.credentials.confidential(),
        })
    }

    /// A request for a path below the repository.
    pub(crate) fn request(&self, method: Method, path: &str) -> Request {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        Request::new(method, url)
    }

    /// Sends a request, and again if the registry challenges it. Any status is an answer.
    pub(crate) async fn send(&mut self, request: Request) -> Result<Response, Error> {
        let response = self.follow(&request).await?;
        if response.status() != StatusCode::UNAUTHORIZED || !self.is_registry(response.url()) {
            return Ok(response);
        }
        let offered = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
        let offered = offered.filter_map(|value| value.to_str().ok());
        let challenges =
            Vec::from_iter(offered.flat_map(|it| ChallengeParser::new(it).map_while(Result::ok)));
        let find = |scheme| challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case(scheme));
        let answer = match (find("Bearer"), find("Basic").and(self.credentials.basic())) {
            (Some(challenge), _) => format!("Bearer {}", self.token(challenge).await?),
            (None, Some(basic)) => basic,
            (None, None) => return Ok(response),
        };
        self.authorization = Some(sensitive(answer)?);
        self.follow(&request).await
    }

    /// Like [`send`](Self::send), but only a success is an answer.
    pub(crate) async fn demand(&mut self, request: Request) -> Result<Response, Error> {
        let response = self.send(request).await?;
        let status = response.status();
        if matches!(status.as_u16(), 401 | 403) && !self.is_registry(response.url()) {
            let host = response.url().origin().ascii_serialization();
            let cause = "which gets no credentials";
            return Err(Error::Refused(format!(
                "the registry sent us to {host}, {cause}: {status}"
            )));
        }
        self.successful("the registry", response).await
    }

    pub(crate) async fn read(
        &self,
        response: Response,
        what: &str,
        limit: u64,
    ) -> Result<Bytes, Error> {
        self.transport.read(response, what, limit).await
    }

    async fn follow(&self, request: &Request) -> Result<Response, Error> {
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
        let realm = realm.ok_or_else(|| refused("the registry names no valid token service"))?;
        let mut url = realm.clone();
        url.query_pairs_mut()
            .append_pair("scope", &self.scope)
            .extend_pairs(parameter("service").map(|service| ("service", service)));
        let mut request = match &self.credentials {
            Credentials::IdentityToken(token) => refresh(realm, url, token),
            _ => Request::new(Method::GET, url),
        };
        if let Some(basic) = self.credentials.basic() {
            request.headers_mut().insert(header::AUTHORIZATION, sensitive(basic)?);
        }
        let response = self.transport.send(request).await?;
        let response = self.successful("the registry's token service", response).await?;
        let body = self.read(response, "the token", MAX_SMALL_BODY).await?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let given = |key| body[key].as_str().filter(|token| !token.is_empty());
        let token = given("token").or_else(|| given("access_token"));
        let token = token.ok_or_else(|| refused("the registry's token service gave no token"))?;
        self.confidential.insert(0, token.to_owned());
        Ok(token.to_owned())
    }

    async fn successful(&self, who: &str, response: Response) -> Result<Response, Error> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = self.read(response, "the error", MAX_SMALL_BODY).await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mut message = format!("{who} answered {status}");
        if let Some(said) = body["errors"][0]["message"].as_str() {
            let forms = self.confidential.iter().filter(|form| !form.is_empty());
            let said = forms.fold(said.to_owned(), |said, form| said.replace(form, "[redacted]"));
            message += &format!(" ({})", quote(&said));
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

/// Where a response points to.
pub(crate) fn location(response: &Response) -> Result<Url, Error> {
    let text = response.headers().get(header::LOCATION).and_then(|value| value.to_str().ok());
    let url = text.and_then(|text| response.url().join(text).ok());
    url.ok_or_else(|| refused("the registry's answer lacks a valid Location"))
}

/// OAuth 2's exchange of a refresh token, with the query of `form` as the body.
fn refresh(realm: Url, mut form: Url, token: &str) -> Request {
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

fn sensitive(authorization: String) -> Result<HeaderValue, Error> {
    let mut value = HeaderValue::try_from(authorization)
        .map_err(|_| refused("the token holds a character that a header cannot carry"))?;
    value.set_sensitive(true);
    Ok(value)
}

fn refused(cause: &str) -> Error {
    Error::Refused(cause.to_owned())
}
