//! A proxy that puts faults between the operator and a real API server.
//!
//! The operator connects to it over plain HTTP on loopback. Each [`Request`] is recorded and
//! becomes a [`Call`], which is forwarded unless a fault matches it. A test that holds a call
//! decides when it reaches the server, and when or whether the [`Reply`] comes back. [`Watches`]
//! controls the events in open watches. A fault lasts until its handle is dropped.
//!
//! ```no_run
//! use tributary_testkit::lease;
//! use tributary_testkit::proxy::{Proxy, Requests};
//!
//! # fn main() -> anyhow::Result<()> {
//! # let (change_a_child, delete_the_app) = (|| (), || ());
//! let plane = lease();
//! let proxy = Proxy::start(plane.client())?;
//! // Start the operator with `proxy.kubeconfig()`, and then:
//! let writes = proxy.hold(Requests::patch("apps").named("shop"));
//! change_a_child();
//! let reply = writes.first().send();
//! delete_the_app();
//! reply.deliver();
//! # Ok(())
//! # }
//! ```

mod call;
mod request;
mod watches;
mod wire;

use std::fs;
use std::io::BufReader;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak, mpsc};
use std::{mem, thread};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::json;

pub use self::call::{Answer, Call, Reply};
pub use self::request::{Request, Requests, Verb};
use self::watches::WatchesByResource;
pub use self::watches::{Frozen, Watches};
use self::wire::Connection;
use crate::client::Client;
use crate::process::Scratch;
use crate::wait::{deadline, wait_for};

const SHOWN_ON_PANIC: usize = 40;

/// A running proxy. Dropping it cuts every connection, and prints the last requests if the thread
/// is panicking.
pub struct Proxy {
    shared: Arc<Shared>,
    address: SocketAddr,
    dir: Scratch,
}

struct Shared {
    upstream: Client,
    rules: Mutex<Vec<Arc<Rule>>>,
    log: Mutex<Vec<Arc<Request>>>,
    watches: Arc<WatchesByResource>,
    connections: Mutex<Vec<Weak<Connection>>>,
    stopped: AtomicBool,
}

struct Rule {
    filter: Requests,
    handler: Box<dyn Fn(Call) + Send + Sync>,
}

impl Proxy {
    /// Listens on loopback, and passes requests to `upstream`'s server as its user.
    pub fn start(upstream: &Client) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let shared = Arc::new(Shared {
            upstream: upstream.clone(),
            rules: Mutex::default(),
            log: Mutex::default(),
            watches: Arc::default(),
            connections: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let proxy = Self { shared, address: listener.local_addr()?, dir: Scratch::new("proxy")? };
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
            "clusters": [{"name": "proxy", "cluster": {"server": proxy.url()}}],
            "users": [{"name": "proxy", "user": {}}],
        });
        fs::write(proxy.kubeconfig(), format!("{config:#}\n"))
            .context("cannot write a kubeconfig")?;
        let shared = proxy.shared.clone();
        thread::spawn(move || shared.accept(&listener));
        Ok(proxy)
    }

    /// Its address.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A client whose requests go through the proxy.
    pub fn client(&self) -> Client {
        self.shared.upstream.with_url(self.url())
    }

    /// A kubeconfig that points at the proxy.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// Passes each matching request to `handler`, on a thread that it may block. If several faults
    /// match, the newest gets the request.
    pub fn handle(
        &self,
        filter: Requests,
        handler: impl Fn(Call) + Send + Sync + 'static,
    ) -> Fault {
        let rule = Arc::new(Rule { filter, handler: Box::new(handler) });
        self.shared.rules.lock().push(rule.clone());
        Fault { shared: self.shared.clone(), rule }
    }

    /// Answers each matching request in the server's place.
    pub fn answer(&self, filter: Requests, answer: Answer) -> Fault {
        self.handle(filter, move |call| call.answer(answer.clone()))
    }

    /// Holds each matching request before it reaches the server, for the test to take.
    pub fn hold(&self, filter: Requests) -> Hold {
        let (sender, calls) = mpsc::channel();
        let what = filter.to_string();
        let fault = self.handle(filter, move |call| _ = sender.send(call));
        Hold { what, fault: Some(fault), calls }
    }

    /// The watches on a resource such as `pods`, including those that are opened later.
    pub fn watches(&self, resource: &str) -> Watches {
        self.shared.watches.of(resource)
    }

    /// The matching requests so far, in the order of their arrival.
    pub fn requests(&self, filter: &Requests) -> Vec<Arc<Request>> {
        self.shared.log.lock().iter().filter(|request| filter.has(request)).cloned().collect()
    }

    /// How many matching requests have arrived.
    pub fn count(&self, filter: &Requests) -> usize {
        self.requests(filter).len()
    }

    /// Waits until at least `count` matching requests have arrived, and returns them all.
    #[track_caller]
    pub fn wait_for(&self, count: usize, filter: &Requests) -> Vec<Arc<Request>> {
        wait_for(&format!("{count} requests to {filter}"), || {
            let requests = self.requests(filter);
            ensure!(requests.len() >= count, "{}", requests.len());
            Ok(requests)
        })
    }

    /// Empties the record, so that counts start again, and returns what it held.
    pub fn take_requests(&self) -> Vec<Arc<Request>> {
        mem::take(&mut self.shared.log.lock())
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // This connection wakes the thread that is blocked in `accept`.
        let _ = TcpStream::connect(self.address);
        self.shared.connections.lock().iter().filter_map(Weak::upgrade).for_each(|open| open.cut());
        self.shared.watches.clear();
        if thread::panicking() {
            let log = self.shared.log.lock();
            eprintln!("The proxy's last requests:");
            for request in &log[log.len().saturating_sub(SHOWN_ON_PANIC)..] {
                eprintln!("{request:?}");
            }
        }
    }
}

impl Shared {
    fn accept(self: Arc<Self>, listener: &TcpListener) {
        let sockets = listener.incoming().take_while(|_| !self.stopped.load(Ordering::SeqCst));
        for socket in sockets.flatten() {
            let connection = Arc::new(Connection::new(socket));
            let mut connections = self.connections.lock();
            connections.retain(|old| old.strong_count() > 0);
            connections.push(Arc::downgrade(&connection));
            let shared = self.clone();
            thread::spawn(move || shared.serve(&connection));
        }
    }

    /// A client sends its next request only after the answer to the last, so this can go back to
    /// reading while a call is held. That is how it learns that the client has given up.
    fn serve(self: Arc<Self>, connection: &Arc<Connection>) {
        let mut reader = BufReader::new(connection.socket());
        while let Ok(request) = wire::read_request(&mut reader) {
            let request = Arc::new(request);
            // The rule is picked before the request is recorded, because a test that sees the
            // request may remove the fault.
            let rule = self.rules.lock().iter().rfind(|rule| rule.filter.has(&request)).cloned();
            self.log.lock().push(request.clone());
            let call =
                Call::new(self.upstream.clone(), self.watches.clone(), connection.clone(), request);
            match rule {
                Some(rule) => (rule.handler)(call),
                None => call.pass(),
            }
        }
        connection.cut();
    }
}

/// Keeps a fault in place.
#[must_use = "the fault ends when this is dropped"]
pub struct Fault {
    shared: Arc<Shared>,
    rule: Arc<Rule>,
}

impl Drop for Fault {
    fn drop(&mut self) {
        self.shared.rules.lock().retain(|rule| !Arc::ptr_eq(rule, &self.rule));
    }
}

/// Holds matching requests. Dropping it forwards those that the test has not taken.
#[must_use = "requests pass again when this is dropped"]
pub struct Hold {
    what: String,
    fault: Option<Fault>,
    calls: mpsc::Receiver<Call>,
}

impl Hold {
    /// Waits for the next request, and goes on holding.
    #[track_caller]
    pub fn next(&self) -> Call {
        match self.calls.recv_timeout(deadline()) {
            Ok(call) => call,
            Err(_) => panic!("waited {:?} for a request to {}", deadline(), self.what),
        }
    }

    /// Waits for the next request, and lets later ones pass.
    #[track_caller]
    pub fn first(self) -> Call {
        self.next()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // The sender is dropped with the last reference to the rule, which ends the iteration.
        self.fault = None;
        self.calls.iter().for_each(Call::pass);
    }
}
