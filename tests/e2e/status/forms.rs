//! The ways to name an application, and the tree that each gives.

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_testkit::proxy::Proxy;
use tributary_testkit::{Helm, lease};

use super::fixture::{CHART, PULL_FAILURE, Place, crashing, owned_by, rollout, template};
use crate::support::{Crd, Eval, assert_includes, assert_mentions, merged};

#[test]
fn every_form_names_the_failing_pod_with_few_requests_and_no_compiler() {
    let plane = lease();
    let (place, helm) = (Place::of(&plane), Helm::with_cluster(&plane.kubeconfig()).unwrap());
    let absent = place.status("--helm-release shop").exits(1, &[]);
    assert_mentions(&absent.stdout, &["Release/shop  Missing: it is not installed"]);

    helm.run(&["install", "shop", CHART, "-n", plane.name()]).unwrap();
    let manifest = helm.run(&["template", "shop", CHART]).unwrap();
    assert_mentions(&manifest, &["helm.sh/hook"]);
    let deployment = place.get("apps/v1", "Deployment", "shop");
    place.break_rollout(&deployment);
    let forms = [
        "--helm-release shop",
        "-f -",
        "-l app.kubernetes.io/instance=shop",
        "deploy/shop configmaps/shop Service/shop",
    ];
    let cache = TempDir::new().unwrap();
    let input = || Eval::empty().stdin(manifest.as_str()).cache_dir(cache.path());
    let tree = format!(
        "├── ConfigMap/shop  Healthy
├── Service/shop  Healthy
└── Deployment/shop  Progressing: 0 of 1 replicas are available
    └── ReplicaSet/shop-1  Progressing: 0 of 1 replicas are available
        └── Pod/shop-1-a  Degraded: container web is in ImagePullBackOff
            └── web: {PULL_FAILURE}
Progressing: 2 of 3 healthy
"
    );
    for form in forms {
        let outcome = place.status_with(input(), form).exits(1, &[]);
        assert_eq!(outcome.stdout.split_once('\n').unwrap().1, tree, "{form}");
    }
    let json: Value = place.status("--helm-release shop -o json").stdout.parse().unwrap();
    assert_includes(&json, json!({"health": "Progressing", "healthy": 2, "total": 3}));
    let pod = &json["children"][0]["children"][0]["children"][0];
    assert_includes(pod, json!({"kind": "Pod", "name": "shop-1-a", "status": "Degraded"}));

    place.set_status(&deployment, &rollout(1));
    let proxy = Proxy::start(plane.client()).unwrap();
    let watched = place.through(proxy.kubeconfig());
    for (form, secrets) in [("-f -", None), ("--helm-release shop", Some("secrets"))] {
        watched.status_with(input(), form).succeeds();
        let requests = proxy.take_requests();
        let mut read: Vec<_> = requests.iter().map(|request| request.resource.as_str()).collect();
        // Other tests may have installed the HealthRules' kind.
        read.retain(|resource| *resource != "healthrules");
        read.sort_unstable();
        // The two that name no resource are discovery.
        let expected = ["", "", "configmaps", "deployments"].into_iter().chain(secrets);
        assert_eq!(read, expected.chain(["services"]).collect::<Vec<_>>(), "{form}");
    }
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);

    plane.client().resource("v1", "Service", plane.name()).delete("shop").unwrap();
    for form in [forms[0], forms[1], forms[3]] {
        let outcome = place.status_with(input(), form).exits(1, &[]);
        assert_mentions(&outcome.stdout, &["Service/shop  Missing: it does not exist"]);
    }
    place.status(forms[2]).succeeds();
    let expecting = place.status(&format!("{} --expect services,deploy=1", forms[2])).exits(1, &[]);
    assert_mentions(&expecting.stdout, &["Service  Missing: expected at least 1, and found 0"]);
    let narrowed = place.status("--helm-release shop --kinds deployments,ConfigMap").succeeds();
    assert_mentions(&narrowed.stdout, &["Healthy: 2 of 2 healthy"]);
    let nothing = place.status("-l app=none").exits(1, &[]);
    assert_mentions(&nothing.stdout, &["Missing: no objects found"]);
    place.status("-l app=shop --kinds deploymnets").exits(2, &["--kinds", "`deployments`"]);
}

#[test]
fn owners_of_any_kind_are_followed_to_their_pods_whose_messages_stay_text() {
    let plane = lease();
    let (place, api_version) = (Place::of(&plane), format!("{}/v1", plane.group()));
    plane.client().install_crd(&Crd::new("Database").manifest(&plane.group())).unwrap();

    let unready =
        json!({"conditions": [{"type": "Ready", "status": "False", "message": "starting"}]});
    let entries = [json!({"id": format!("{}_agent_apps_DaemonSet", plane.name()), "v": "v1"})];
    let status = merged(unready, json!({"inventory": {"entries": entries}}));
    let database = place.add(&api_version, "Database", "db", json!({"status": status}));
    let members = place.workload("StatefulSet", "db", owned_by(&database));
    for ordinal in 0..7 {
        place.pod_of(&members, &format!("db-{ordinal}"), crashing("no\u{1b}[2J\n::error::disk"));
    }

    let agent = place.workload("DaemonSet", "agent", json!({}));
    let unscheduled = json!({
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "0/3 nodes are available",
    });
    place.pod_of(&agent, "agent-a", json!({"conditions": [unscheduled]}));

    let job_spec = json!({"template": merged(template("backup"), json!({"spec": {"restartPolicy": "Never"}}))});
    let cron_job = json!({
        "spec": {"schedule": "@daily", "jobTemplate": {"spec": job_spec}},
        "status": {"lastScheduleTime": "2026-01-01T00:00:00Z"},
    });
    let cron_job = place.add("batch/v1", "CronJob", "backup", cron_job);
    let job = merged(json!({"spec": job_spec}), owned_by(&cron_job));
    let job = place.add("batch/v1", "Job", "backup-1", job);
    let killed =
        json!({"name": "web", "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}});
    place.pod_of(&job, "backup-1-a", json!({"phase": "Failed", "containerStatuses": [killed]}));
    // Now the two own each other.
    let circle =
        json!({"metadata": {"ownerReferences": owned_by(&job)["metadata"]["ownerReferences"]}});
    plane.client().resource_of(&cron_job).merge_patch("backup", &circle).unwrap();

    let tree = place.status("-l app=shop").exits(1, &[]).stdout;
    let expected = [
        "│   └── Pod/agent-a  Progressing: not scheduled: Unschedulable\n│       └── 0/3 nodes are",
        "│   └── StatefulSet/db  Progressing",
        "│       ├── Pod/db-4  Degraded: container web is in CrashLoopBackOff",
        r"web: exited with code 1: no\u{1b}[2J\n::error::disk",
        "│       └── and 2 more",
        "    └── Job/backup-1  Progressing: not finished yet\n        └── Pod/backup-1-a  Degraded",
        "web: exited with code 137 (OOMKilled)",
        "Degraded: 0 of 3 healthy",
    ];
    assert_mentions(&tree, &expected);
    assert_eq!(tree.matches("CronJob/backup").count(), 1, "{tree}");

    let with_inventory = place.status(&format!("databases.{}/db", plane.group())).exits(1, &[]);
    assert_mentions(&with_inventory.stdout, &["Pod/db-0", "Pod/agent-a", "0 of 2 healthy"]);
}
