//! Runs the command on a cluster, and makes workloads in the states that controllers would give them.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::tools::{Program, kubectl};
use tributary_testkit::{Client, cargo};

use crate::support::{BINARY, Eval, Make, Outcome, merged, text, wait_for};

pub(super) const CHART: &str = "tests/e2e/status/chart";
pub(super) const PULL_FAILURE: &str = "Back-off pulling image \"registry.example/shop:typo\"";

/// One namespace of a cluster, as one user sees it.
#[derive(Clone)]
pub(super) struct Place {
    pub(super) client: Client,
    pub(super) kubeconfig: PathBuf,
    pub(super) namespace: String,
}

impl Place {
    /// The lease's own namespace, with every right.
    pub(super) fn of(plane: &tributary_testkit::Lease) -> Self {
        let (client, namespace) = (plane.client().clone(), plane.name().to_owned());
        Self { client, kubeconfig: plane.kubeconfig(), namespace }
    }

    pub(super) fn through(&self, kubeconfig: PathBuf) -> Self {
        Self { kubeconfig, ..self.clone() }
    }

    /// Runs `tributary status` with these arguments, which are separated by spaces.
    pub(super) fn status(&self, args: &str) -> Outcome {
        self.status_with(Eval::empty(), args)
    }

    pub(super) fn status_with(&self, input: Eval, args: &str) -> Outcome {
        let fixed = ["status", "-n", &self.namespace];
        input
            .env("KUBECONFIG", &self.kubeconfig)
            .tributary(fixed.into_iter().chain(args.split(' ')))
    }

    /// `tributary status`, with none of the user's settings.
    pub(super) fn command(&self, args: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().env("KUBECONFIG", &self.kubeconfig);
        command.args(["status", "-n", &self.namespace]).args(args.split(' '));
        command
    }

    pub(super) fn start(&self, args: &str) -> Running {
        Running::start(&mut self.command(args))
    }

    /// Creates an object with the label `app=shop`, and writes the `status` in `rest`, if any.
    pub(super) fn add(&self, api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
        let rest = merged(json!({"metadata": {"labels": {"app": "shop"}}}), rest);
        let object = Make::default().within(&self.namespace).object(api_version, kind, name, rest);
        let created = self.client.create(&object).unwrap();
        object.get("status").map_or(created, |status| self.set_status(&object, status))
    }

    pub(super) fn get(&self, api_version: &str, kind: &str, name: &str) -> Value {
        wait_for(&format!("{kind} {name} to exist"), || {
            Ok(self.client.resource(api_version, kind, &self.namespace).get(name)?)
        })
    }

    pub(super) fn set_status(&self, object: &Value, status: &Value) -> Value {
        let name = text(&object["metadata"]["name"]);
        self.client.resource_of(object).patch_status(name, status).unwrap()
    }

    /// Creates a workload of the group `apps` whose one replica is not ready.
    pub(super) fn workload(&self, kind: &str, name: &str, rest: Value) -> Value {
        let spec = json!({"selector": {"matchLabels": {"pod": name}}, "template": template(name)});
        let status = match kind {
            "DaemonSet" => json!({"observedGeneration": 1, "desiredNumberScheduled": 1}),
            _ => rollout(0),
        };
        self.add("apps/v1", kind, name, merged(json!({"spec": spec, "status": status}), rest))
    }

    /// Creates a Pod that has none of its owner's labels.
    pub(super) fn pod_of(&self, owner: &Value, name: &str, status: Value) -> Value {
        let rest = json!({"spec": template(name)["spec"], "status": status});
        self.add("v1", "Pod", name, merged(rest, owned_by(owner)))
    }

    /// Gives a Deployment the ReplicaSet `NAME-1`, with the Pod `NAME-1-a` that cannot pull its image.
    pub(super) fn break_rollout(&self, deployment: &Value) -> Value {
        self.set_status(deployment, &rollout(0));
        let name = format!("{}-1", text(&deployment["metadata"]["name"]));
        let replicas = self.workload("ReplicaSet", &name, owned_by(deployment));
        self.pod_of(&replicas, &format!("{name}-a"), stuck("ImagePullBackOff", PULL_FAILURE))
    }
}

pub(super) fn template(name: &str) -> Value {
    json!({
        "metadata": {"labels": {"pod": name}},
        "spec": {"containers": [{"name": "web", "image": "registry.example/shop:typo"}]},
    })
}

/// The metadata of an object that is found only through its owner.
pub(super) fn owned_by(owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    });
    json!({"metadata": {"labels": {"app": "other"}, "ownerReferences": [reference]}})
}

/// The status of a workload that has one replica.
pub(super) fn rollout(ready: u32) -> Value {
    json!({
        "observedGeneration": 1,
        "replicas": 1,
        "updatedReplicas": 1,
        "readyReplicas": ready,
        "availableReplicas": ready,
    })
}

/// The status of a Pod whose container cannot start.
pub(super) fn stuck(reason: &str, message: &str) -> Value {
    let state = json!({"waiting": {"reason": reason, "message": message}});
    json!({"phase": "Pending", "containerStatuses": [{"name": "web", "state": state}]})
}

/// The status of a Pod whose container keeps ending with this termination message.
pub(super) fn crashing(message: &str) -> Value {
    let mut status = stuck("CrashLoopBackOff", "back-off 40s restarting failed container=web");
    status["phase"] = "Running".into();
    status["containerStatuses"][0]["lastState"] =
        json!({"terminated": {"exitCode": 1, "reason": "Error", "message": message}});
    status
}

/// A folder with the chart, and with `helm`, `kubectl` and `tributary` for a script to run.
pub(super) struct Shell {
    dir: TempDir,
    kubeconfig: PathBuf,
}

impl Shell {
    pub(super) fn new(kubeconfig: &Path) -> Self {
        let dir = TempDir::new().unwrap();
        let links = [
            ("chart", cargo::workspace().join(CHART)),
            ("helm", Program::HELM.find_or_install().unwrap()),
            ("kubectl", kubectl().unwrap()),
            ("tributary", BINARY.into()),
        ];
        for (name, target) in links {
            symlink(target, dir.path().join(name)).unwrap();
        }
        Self { dir, kubeconfig: kubeconfig.to_owned() }
    }

    pub(super) fn start(&self, script: &str) -> Running {
        let mut path = OsString::from(self.dir.path());
        path.push(":/usr/bin:/bin");
        let mut command = Command::new("/bin/sh");
        command.env_clear().env("PATH", path).env("HOME", self.dir.path());
        command.env("KUBECONFIG", &self.kubeconfig).current_dir(self.dir.path());
        Running::start(command.args(["-ec", script]))
    }

    pub(super) fn run(&self, script: &str) -> Outcome {
        self.start(script).end()
    }
}

/// A program in the background. It is killed on drop.
pub(super) struct Running {
    child: Child,
    dir: TempDir,
}

impl Running {
    fn start(command: &mut Command) -> Self {
        let dir = TempDir::new().unwrap();
        let file = |name| File::create(dir.path().join(name)).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file("out")).stderr(file("err")).spawn();
        Self { child: child.unwrap(), dir }
    }

    /// Waits until its standard error has this text.
    #[track_caller]
    pub(super) fn await_progress(&self, expected: &str) {
        wait_for(&format!("the progress to show {expected:?}"), || {
            let progress = self.read("err");
            ensure!(progress.contains(expected), "{progress}");
            Ok(())
        });
    }

    #[track_caller]
    pub(super) fn end(mut self) -> Outcome {
        let status = wait_for("the program to end", || {
            self.child.try_wait()?.with_context(|| self.read("err"))
        });
        Outcome { code: status.code(), stdout: self.read("out"), stderr: self.read("err") }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.dir.path().join(name)).unwrap()).into_owned()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
