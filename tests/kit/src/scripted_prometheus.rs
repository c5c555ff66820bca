//! A query endpoint on loopback that says what a test tells it to.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use serde_json::json;

/// A query as it arrived.
#[derive(Clone, Debug)]
pub struct Query {
    /// The request's path.
    pub path: String,
    /// The form's `query`, decoded.
    pub expression: String,
    /// The `Authorization` header.
    pub authorization: Option<String>,
    /// When it arrived.
    pub at: Instant,
}

/// What to answer.
#[derive(Clone, Debug)]
pub enum Reply {
    /// One series of this value, stamped with the present time.
    Value(f64),
    /// What Prometheus sends for a bad expression, with this text.
    Error(String),
    /// A status code with an empty body.
    Status(u16),
    /// A status code with one header, such as `Retry-After` or `Location`.
    Header(u16, &'static str, String),
    /// 200, with this body.
    Body(String),
    /// Nothing, until the client hangs up.
    Silence,
}

/// It stops listening when it is dropped.
pub struct ScriptedPrometheus {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

struct State {
    script: Box<dyn FnMut(&Query) -> Reply + Send>,
    queries: Vec<Query>,
    stopped: bool,
}

impl ScriptedPrometheus {
    /// Answers each query as `script` says.
    pub fn start(script: impl FnMut(&Query) -> Reply + Send + 'static) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let state = State { script: Box::new(script), queries: Vec::new(), stopped: false };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !lock(&shared).stopped) {
                let state = shared.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        Ok(Self { address, state })
    }

    /// What an Aggregation declares as the endpoint's `url`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Replaces the script.
    pub fn script(&self, script: impl FnMut(&Query) -> Reply + Send + 'static) {
        lock(&self.state).script = Box::new(script);
    }

    /// Every query so far, in order.
    pub fn queries(&self) -> Vec<Query> {
        lock(&self.state).queries.clone()
    }

    /// The expression of every query so far, in order.
    pub fn expressions(&self) -> Vec<String> {
        self.queries().into_iter().map(|query| query.expression).collect()
    }
}

impl Drop for ScriptedPrometheus {
    fn drop(&mut self) {
        lock(&self.state).stopped = true;
        // Ends the wait in `accept`.
        let _ = TcpStream::connect(self.address);
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Result<()> {
    let query = read(&stream)?;
    let reply = {
        let mut state = lock(state);
        state.queries.push(query.clone());
        (state.script)(&query)
    };
    let (code, header, body) = match reply {
        Reply::Value(value) => {
            let sample = json!([UNIX_EPOCH.elapsed()?.as_secs_f64(), value.to_string()]);
            let data = json!({"resultType": "vector", "result": [{"metric": {}, "value": sample}]});
            (200, String::new(), json!({"status": "success", "data": data}).to_string())
        }
        Reply::Error(text) => {
            let body = json!({"status": "error", "errorType": "bad_data", "error": text});
            (400, String::new(), body.to_string())
        }
        Reply::Status(code) => (code, String::new(), String::new()),
        Reply::Header(code, name, value) => (code, format!("{name}: {value}\r\n"), String::new()),
        Reply::Body(body) => (200, String::new(), body),
        Reply::Silence => return Ok(io::copy(&mut stream, &mut io::sink()).map(drop)?),
    };
    let head = format!("{header}connection: close\r\ncontent-length: {}\r\n", body.len());
    Ok(stream.write_all(format!("HTTP/1.1 {code} Scripted\r\n{head}\r\n{body}").as_bytes())?)
}

fn read(stream: &TcpStream) -> Result<Query> {
    let mut reader = BufReader::new(stream);
    let mut lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next().and_then(|line| Some(line.split(' ').nth(1)?.to_owned()));
    let mut headers = BTreeMap::from_iter(lines.filter_map(|line| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    }));
    let length = headers.get("content-length").map_or(Ok(0), |length| length.parse())?;
    let form = io::read_to_string(reader.take(length))?.replace('+', " ");
    let encoded = form.split('&').find_map(|pair| pair.strip_prefix("query=")).unwrap_or_default();
    Ok(Query {
        path: path.context("no request came")?,
        expression: percent_decode_str(encoded).decode_utf8()?.into_owned(),
        authorization: headers.remove("authorization"),
        at: Instant::now(),
    })
}
