//! Shares a few control planes between the tests of one process.
//!
//! Aggregations and Plugins are cluster-scoped and every operator acts on all of them, so a test
//! needs a control plane to itself. Starting one takes seconds, so later tests reuse it.

use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::client::{Client, items, text};
use crate::control_plane::ControlPlane;

/// Each control plane takes about 400 MiB.
const MAX_CONTROL_PLANES: usize = 8;

struct Pool {
    idle: Vec<ControlPlane>,
    /// A control plane is started only when none is idle, so this bounds how many are alive.
    leased: usize,
    issued: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { idle: Vec::new(), leased: 0, issued: 0 });
static RETURNED: Condvar = Condvar::new();

fn pool() -> MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes a control plane for one test's exclusive use, waiting while eight are in use. Tests that
/// each held one and waited for another would deadlock, so take one at a time.
///
/// It has none of Tributary's resources, and [`ControlPlane::USER`] has no rights. Other objects of
/// earlier tests remain, so keep to the lease's own namespace and API group.
///
/// # Panics
///
/// If no control plane can be started: a test without its server fails.
#[track_caller]
pub fn lease() -> Lease {
    let waited = RETURNED.wait_while(pool(), |pool| pool.leased == MAX_CONTROL_PLANES);
    let mut pool = waited.unwrap_or_else(PoisonError::into_inner);
    pool.leased += 1;
    pool.issued += 1;
    // From here on, dropping the lease frees its place, even if the start fails.
    let mut lease = Lease { plane: pool.idle.pop(), name: format!("test-{}", pool.issued) };
    drop(pool);
    if let Err(error) = lease.prepare() {
        panic!("cannot lease a control plane: {error:#}");
    }
    lease
}

/// Exclusive use of a [`ControlPlane`]. Any operator must be dropped first, which happens if it is
/// declared after the lease.
pub struct Lease {
    plane: Option<ControlPlane>,
    name: String,
}

impl Lease {
    /// A name that no other lease has. A namespace of that name exists.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// An API group for this test's own CRDs.
    pub fn group(&self) -> String {
        format!("{}.tributary.test", self.name)
    }

    fn prepare(&mut self) -> Result<()> {
        if self.plane.is_none() {
            self.plane = Some(ControlPlane::start()?);
        }
        let metadata = json!({"name": self.name});
        self.client()
            .create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))?;
        Ok(())
    }
}

impl Deref for Lease {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        self.plane.as_ref().expect("a lease is prepared before it is handed out")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut ControlPlane {
        self.plane.as_mut().expect("a lease is prepared before it is handed out")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A control plane that cannot be cleaned, perhaps because its API server was left stopped,
        // is discarded.
        let reusable = self.plane.take().filter(|plane| clean(plane.client()).is_ok());
        let mut pool = pool();
        pool.idle.extend(reusable);
        pool.leased -= 1;
        RETURNED.notify_one();
    }
}

fn clean(client: &Client) -> Result<()> {
    for kind in ["Aggregation", "Controller", "HealthRule", "MemberCluster", "Plugin", "Rollup"] {
        delete_where(client, "tributary.dev/v1alpha1", kind, |_| true)?;
    }
    for kind in ["ClusterRoleBinding", "RoleBinding"] {
        delete_where(client, "rbac.authorization.k8s.io/v1", kind, |binding| {
            items(&binding["subjects"]).any(|subject| subject["name"] == ControlPlane::USER)
        })?;
    }
    Ok(())
}

fn delete_where(
    client: &Client,
    api_version: &str,
    kind: &str,
    unwanted: impl Fn(&Value) -> bool,
) -> Result<()> {
    let find = || match client.resource(api_version, kind, "").list() {
        Err(error) if error.code == Some(404) => Ok(Vec::new()),
        listed => listed.map(|objects| objects.into_iter().filter(&unwanted).collect()),
    };
    for object in find()? {
        let (resource, name) = (client.resource_of(&object), text(&object["metadata"]["name"]));
        resource.delete(name)?;
        // No operator runs any more that would release them.
        if object["metadata"]["finalizers"].is_array() {
            resource.merge_patch(name, &json!({"metadata": {"finalizers": null}}))?;
        }
    }
    ensure!(find()?.is_empty(), "a finalizer holds a {kind}");
    Ok(())
}
