//! One etcd and one kube-apiserver, on loopback.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, iter};

use anyhow::{Context, Result, bail, ensure};

use crate::cargo;
use crate::client::Client;
use crate::credentials::{self, ADMIN, Credentials};
use crate::etcd::Etcd;
use crate::process::{Process, Scratch};
use crate::tools::Servers;
use crate::wait::try_wait_for;

const PORT_ATTEMPTS: usize = 5;

/// Go's settings for the programs of a test. Many of them share a few cores, where collecting garbage
/// and waking idle threads would take about a fifth of their CPU time.
pub(crate) const FRUGAL_GO: Environment =
    &[("GOGC", "400"), ("GOMEMLIMIT", "1GiB"), ("GOMAXPROCS", "1")];

type Environment = &'static [(&'static str, &'static str)];

/// A real API server with RBAC, and nothing behind it: no kubelet, controllers or garbage
/// collector. It reads no kubeconfig of the user's, and writes none.
pub struct ControlPlane {
    // Fields drop in this order, so the servers stop before their folder is removed.
    api_server: Option<Process>,
    etcd: Process,
    dir: Scratch,
    etcd_command: Command,
    etcd_url: String,
    api_server_command: Command,
    environment: Environment,
    url: String,
    admin: Client,
    user: Client,
}

impl ControlPlane {
    /// The name of a user who has no rights until a test binds a role to it.
    pub const USER: &str = credentials::USER;

    /// Starts a control plane for a test, installing its programs if need be, and waits until it is
    /// ready. Each server uses one core.
    pub fn start() -> Result<Self> {
        let servers = Servers::find_or_install()?;
        with_free_ports(|| Self::attempt(&servers, FRUGAL_GO, &[]))
    }

    /// Like [`start`](Self::start), with the given programs and Go's default settings. Measurements
    /// use this.
    pub fn start_with(servers: &Servers) -> Result<Self> {
        Self::start_with_flags(servers, &[])
    }

    /// Like [`start_with`](Self::start_with), with further flags for the API server.
    pub fn start_with_flags(servers: &Servers, flags: &[String]) -> Result<Self> {
        with_free_ports(|| Self::attempt(servers, &[], flags))
    }

    fn attempt(servers: &Servers, environment: Environment, flags: &[String]) -> Result<Self> {
        let dir = Scratch::new("control-plane")?;
        let (mut etcd_command, etcd_url) = etcd_command(servers, environment, &dir)?;
        let etcd = start_etcd(&mut etcd_command, &dir)?;

        let credentials = Credentials::generate(&dir)?;
        let (mut api_server_command, url) =
            api_server_command(&servers.api_server, environment, &etcd_url, &credentials, &dir)?;
        api_server_command.args(flags);

        let mut plane = Self {
            api_server: None,
            etcd,
            dir,
            etcd_command,
            etcd_url,
            api_server_command,
            environment,
            admin: credentials.client(&url, ADMIN)?,
            user: credentials.client(&url, Self::USER)?,
            url,
        };
        fs::write(plane.kubeconfig(), credentials.kubeconfig(&plane.url, ADMIN))?;
        fs::write(plane.user_kubeconfig(), credentials.kubeconfig(&plane.url, Self::USER))?;
        plane.restart_api_server()?;
        Ok(plane)
    }

    /// The API server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A client with every right.
    pub fn client(&self) -> &Client {
        &self.admin
    }

    /// A kubeconfig with every right.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// A client for [`USER`](Self::USER).
    pub fn user_client(&self) -> &Client {
        &self.user
    }

    /// A kubeconfig for [`USER`](Self::USER).
    pub fn user_kubeconfig(&self) -> PathBuf {
        self.dir.join("user-kubeconfig")
    }

    /// A client for etcd, which bypasses the API server.
    pub fn etcd(&self) -> Etcd {
        Etcd::new(&self.etcd_url)
    }

    /// Kills the API server, which cuts every watch. etcd keeps the data.
    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Kills the API server if it runs, starts it on the same port and data, and waits for it.
    pub fn restart_api_server(&mut self) -> Result<()> {
        self.stop_api_server();
        self.api_server =
            Some(start_api_server(&mut self.api_server_command, &self.dir, &self.admin)?);
        Ok(())
    }

    /// The command and the address of another API server on this etcd.
    pub(crate) fn further_api_server(
        &self,
        credentials: &Credentials,
        dir: &Scratch,
    ) -> Result<(Command, String)> {
        api_server_command(
            self.api_server_program(),
            self.environment,
            &self.etcd_url,
            credentials,
            dir,
        )
    }

    pub(crate) fn api_server_program(&self) -> &Path {
        Path::new(self.api_server_command.get_program())
    }

    /// Copies etcd's data as it is now.
    pub fn back_up(&self) -> Result<Backup> {
        let backup = Scratch::new("backup")?;
        self.etcd.while_paused(|| copy(&self.dir.join("etcd"), &backup.join("etcd")))?;
        Ok(Backup(backup))
    }

    /// Restarts both servers on a backup's data, so that resource versions go back.
    pub fn restore(&mut self, backup: &Backup) -> Result<()> {
        self.stop_api_server();
        self.etcd.kill();
        fs::remove_dir_all(self.dir.join("etcd"))?;
        copy(&backup.0.join("etcd"), &self.dir.join("etcd"))?;
        self.etcd = start_etcd(&mut self.etcd_command, &self.dir)?;
        self.restart_api_server()
    }
}

/// An earlier state of one [`ControlPlane`].
pub struct Backup(Scratch);

fn copy(from: &Path, to: &Path) -> Result<()> {
    cargo::run(Command::new("cp").arg("-Rp").arg(from).arg(to))
}

fn api_server_command(
    program: &Path,
    environment: Environment,
    etcd_url: &str,
    credentials: &Credentials,
    dir: &Scratch,
) -> Result<(Command, String)> {
    let port = free_port()?;
    let url = format!("https://127.0.0.1:{port}");
    let mut command = Command::new(program);
    command.env_clear().envs(environment.iter().copied()).args(&credentials.flags).args([
        &format!("--etcd-servers={etcd_url}"),
        &format!("--secure-port={port}"),
        &format!("--cert-dir={}", dir.join("certificates").display()),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-cluster-ip-range=10.0.0.0/16",
        // No controller creates the default account that this plugin demands of a Pod.
        "--disable-admission-plugins=ServiceAccount",
    ]);
    Ok((command, url))
}

pub(crate) fn start_api_server(
    command: &mut Command,
    dir: &Scratch,
    admin: &Client,
) -> Result<Process> {
    let log = dir.join("kube-apiserver.log");
    let mut server = Process::spawn(command, log)?;
    await_ready("kube-apiserver", &mut server, |_| {
        admin.request("GET", "/readyz", None)?;
        // The default namespace is created in the background, possibly after the server reports
        // that it is ready.
        admin.request("GET", "/api/v1/namespaces/default", None)?;
        Ok(())
    })?;
    Ok(server)
}

fn etcd_command(
    servers: &Servers,
    environment: Environment,
    dir: &Scratch,
) -> Result<(Command, String)> {
    let url = format!("http://127.0.0.1:{}", free_port()?);
    let peer = format!("http://127.0.0.1:{}", free_port()?);
    let mut command = Command::new(&servers.etcd);
    command.env_clear().envs(environment.iter().copied()).args([
        &format!("--data-dir={}", dir.join("etcd").display()),
        &format!("--listen-client-urls={url}"),
        &format!("--advertise-client-urls={url}"),
        &format!("--listen-peer-urls={peer}"),
        &format!("--initial-advertise-peer-urls={peer}"),
        &format!("--initial-cluster=default={peer}"),
        "--unsafe-no-fsync",
    ]);
    if cfg!(target_arch = "aarch64") {
        // etcd 3.4 refuses to start on Arm without this variable.
        command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    }
    Ok((command, url))
}

fn start_etcd(command: &mut Command, dir: &Scratch) -> Result<Process> {
    let mut etcd = Process::spawn(command, dir.join("etcd.log"))?;
    // Readiness is read from the log, because a response on the port could come from another
    // process's etcd.
    await_ready("etcd", &mut etcd, |etcd| {
        ensure!(etcd.log().contains("ready to serve client requests"), "it is still starting");
        Ok(())
    })?;
    Ok(etcd)
}

/// Waits until `ready` succeeds, and fails at once if the server exits.
pub(crate) fn await_ready(
    name: &str,
    server: &mut Process,
    ready: impl Fn(&Process) -> Result<()>,
) -> Result<()> {
    let outcome = try_wait_for(name, || match server.exit_status()? {
        Some(status) => Ok(Some(status)),
        None => ready(server).map(|()| None),
    });
    let cause = match outcome {
        Ok(None) => return Ok(()),
        Ok(Some(status)) => status.to_string(),
        Err(timeout) => timeout.to_string(),
    };
    bail!("{name} did not start ({cause}). Its log ends:\n{}", server.log_tail())
}

/// Calls `start` again if another process took a port between our check and the server's bind.
pub(crate) fn with_free_ports<T>(start: impl Fn() -> Result<T>) -> Result<T> {
    for _ in 1..PORT_ATTEMPTS {
        match start() {
            Err(error) if format!("{error:#}").contains("address already in use") => {}
            outcome => return outcome,
        }
    }
    start()
}

/// Picks a port below the range for outgoing connections, so that no such connection can take it
/// while the API server restarts.
pub(crate) fn free_port() -> Result<u16> {
    iter::repeat_with(|| fastrand::u16(15_000..30_000))
        .take(100)
        .find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok())
        .context("cannot listen on 127.0.0.1")
}
