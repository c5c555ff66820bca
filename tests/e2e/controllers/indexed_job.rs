//! The example `indexed-job`, with its committed component. The test stands in for the kubelet.

use std::fs;

use serde_json::json;
use tributary_testkit::{cargo, parse_yaml};

use super::fixture::ControlledCluster;
use crate::support::{assert_includes, condition};

#[test]
fn each_index_runs_once_and_more_start_as_others_finish() {
    let mut cluster = ControlledCluster::new();
    let folder = cargo::workspace().join("deploy/examples/indexed-job");
    let read = |file| {
        let text = fs::read_to_string(folder.join(file)).unwrap();
        let text = text.replace("demo.tributary.dev", &cluster.plane.group());
        parse_yaml(&text).unwrap().remove(0)
    };
    let [crd, plugin, controller, mut job] =
        ["crd.yaml", "plugin.yaml", "controller.yaml", "render.yaml"].map(read);
    job["metadata"]["namespace"] = cluster.namespace().into();
    cluster.write_plugin("indexed-job.wasm", &fs::read(folder.join("indexed-job.wasm")).unwrap());
    cluster.client().install_crd(&crd).unwrap();
    for object in [plugin, controller, job.clone()] {
        cluster.create(object);
    }
    cluster.start(&[]);

    let jobs = cluster.kind("IndexedJob");
    let pods = cluster.client().resource("v1", "Pod", cluster.namespace());
    let finish = |cluster: &ControlledCluster, name: &str, phase: &str| {
        cluster.await_object(&pods, name, json!({}));
        pods.patch_status(name, &json!({"phase": phase})).unwrap();
    };
    cluster.await_status_in(&jobs, "render", json!({"active": 2, "succeeded": 0}));
    assert_eq!(pods.list().unwrap().len(), 2);
    let variable = &pods.get("render-1").unwrap()["spec"]["containers"][0]["env"][0];
    assert_eq!(*variable, json!({"name": "JOB_COMPLETION_INDEX", "value": "1"}));

    finish(&cluster, "render-1", "Succeeded");
    finish(&cluster, "render-2", "Failed");
    let recorded = json!({"active": 2, "succeededIndexes": "1", "failedIndexes": "2"});
    let running = cluster.await_status_in(&jobs, "render", recorded);
    assert_eq!(condition(&running, "Failed")["status"], "False");
    assert_eq!(pods.list().unwrap().len(), 4);

    // Only the status remembers these two, and it does so across a restart.
    pods.delete("render-1").unwrap();
    cluster.start(&[]);
    pods.delete("render-2").unwrap();
    for name in ["render-0", "render-3", "render-4"] {
        finish(&cluster, name, "Succeeded");
    }
    let failed =
        cluster.await_condition(&jobs, "render", json!({"type": "Failed", "status": "True"}));
    let counts = json!({"active": 0, "succeeded": 4, "failed": 1, "succeededIndexes": "0-1,3-4"});
    assert_includes(&failed["status"], counts);
    assert_eq!(condition(&failed, "Complete")["status"], "False");

    job["metadata"]["name"] = "short".into();
    job["spec"]["completions"] = 1.into();
    cluster.create(job);
    finish(&cluster, "short-0", "Succeeded");
    cluster.await_condition(&jobs, "short", json!({"type": "Complete", "status": "True"}));

    let mut writes = cluster.writes("pods");
    writes.sort();
    let names = ["render-0", "render-1", "render-2", "render-3", "render-4", "short-0"];
    assert_eq!(writes, names.map(|name| format!("Patch {name} 201")));
}
