//! Counts a contender's requests in the API server's audit log.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::mem;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::ControlPlane;

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    ChildWrite,
    ParentWrite,
    Get,
    Event,
    OtherWrite,
    ListOrWatch,
    Discovery,
}

pub(super) type Counts = BTreeMap<Purpose, usize>;

impl Purpose {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::ChildWrite => "Writes to children",
            Self::ParentWrite => "Writes to parents",
            Self::Get => "GETs of objects",
            Self::Event => "Events",
            Self::OtherWrite => "Other writes",
            Self::ListOrWatch => "Lists and watches",
            Self::Discovery => "Discovery requests",
        }
    }

    fn of(entry: &Value) -> Self {
        match (entry["verb"].as_str(), entry["objectRef"]["resource"].as_str()) {
            (_, None) => Self::Discovery,
            (Some("list" | "watch"), _) => Self::ListOrWatch,
            (Some("get"), _) => Self::Get,
            (_, Some("configmaps" | "deployments" | "services")) => Self::ChildWrite,
            (_, Some("webapps")) => Self::ParentWrite,
            (_, Some("events")) => Self::Event,
            _ => Self::OtherWrite,
        }
    }
}

/// Has a line for each request of [`ControlPlane::USER`], and for no one else's.
pub(super) struct AuditLog {
    dir: TempDir,
    reader: BufReader<File>,
    /// The start of a line that the server is still writing.
    line: String,
    counts: Counts,
}

impl AuditLog {
    pub(super) fn new() -> Result<Self> {
        let dir = tempfile::tempdir()?;
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["ResponseStarted", "ResponseComplete"],
            "rules": [{"level": "Metadata", "users": [ControlPlane::USER]}],
        });
        fs::write(dir.path().join("policy"), policy.to_string())?;
        let reader = BufReader::new(File::create_new(dir.path().join("log"))?);
        Ok(Self { dir, reader, line: String::new(), counts: Counts::new() })
    }

    /// The API server's flags. The size, in MB, keeps it from starting another file.
    pub(super) fn flags(&self) -> [String; 3] {
        let dir = self.dir.path().display();
        [
            format!("--audit-policy-file={dir}/policy"),
            format!("--audit-log-path={dir}/log"),
            "--audit-log-maxsize=10000".to_owned(),
        ]
    }

    /// Counts the requests that have arrived since the last call, and tells whether there were any.
    pub(super) fn read(&mut self) -> Result<bool> {
        let mut found = false;
        while self.reader.read_line(&mut self.line)? > 0 && self.line.ends_with('\n') {
            let entry = serde_json::from_str(&mem::take(&mut self.line))?;
            *self.counts.entry(Purpose::of(&entry)).or_default() += 1;
            found = true;
        }
        Ok(found)
    }

    /// Returns the counts, and starts them again.
    pub(super) fn take_counts(&mut self) -> Counts {
        mem::take(&mut self.counts)
    }
}
