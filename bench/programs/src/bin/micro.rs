//! The microbenchmarks, which `cargo xtask bench micro` runs. It provides two files: a Pod as a
//! real API server sent it, in `TRIBUTARY_BENCH_POD`, and the plugin's component, in
//! `TRIBUTARY_BENCH_PLUGIN`.

use std::hint::black_box;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{env, fs};

use divan::Bencher;
use divan::counter::BytesCount;
use jiff::Timestamp;
use serde_json::{Value, json};
use tributary_bench_plugin::Replicas;
use tributary_cache::{View, WatchSpec};
use tributary_client::{InMemory, Kind, Resource};
use tributary_reconcile::{Parent, Plan, PluginUse, Reconcile, Reconciler, Rules};
use tributary_runtime::{PluginLoader, Sandboxed};
use tributary_sandbox::{Answer, Component, Filter, Group, Imports, Input, Limits, Sandbox};
use tributary_sdk::testing::Case;

static POD: LazyLock<Vec<u8>> = LazyLock::new(|| read("TRIBUTARY_BENCH_POD"));
static LOADER: LazyLock<PluginLoader> =
    LazyLock::new(|| PluginLoader::new(Sandbox::new(1, None).unwrap()));
static PLUGIN: LazyLock<Arc<Component>> = LazyLock::new(|| {
    LOADER.compile(&read("TRIBUTARY_BENCH_PLUGIN"), Limits::default()).unwrap().component
});

fn main() {
    divan::main();
}

/// Measures projecting a Pod's bytes to its metadata and the fields that the plugin sees.
#[divan::bench(min_time = 2)]
fn projection(bencher: Bencher) {
    let plan = plan(&json!({"name": "replicas"}), &[]);
    let projection = &plan.watch_specs().last().unwrap().projection;
    bencher
        .counter(BytesCount::new(POD.len()))
        .bench(|| projection.project(black_box(&POD)).unwrap());
}

/// Measures creating an instance and calling the plugin with no children.
#[divan::bench(min_time = 2)]
fn empty_call(bencher: Bencher) {
    bench_call(bencher, &input(0));
}

#[divan::bench(min_time = 2)]
fn thousand_children_in_the_sandbox(bencher: Bencher) {
    bench_call(bencher, &input(1000));
}

#[divan::bench(min_time = 2)]
fn thousand_children_natively(bencher: Bencher) {
    let input = input(1000);
    let pods: Vec<Value> = serde_json::from_str(&input.children[0].objects).unwrap();
    let case = Case::new(serde_json::from_str(&input.parent).unwrap()).children("pods", pods);
    bencher.bench_local(|| case.run(&Replicas).unwrap());
}

/// Measures gathering the children, calling the plugin and reading its result.
#[divan::bench(min_time = 2)]
fn health_of_ten_thousand_children(bencher: Bencher) {
    let health = [json!({"builtin": "health"})];
    let (reconciler, parent) = parent_with_children(plan(&health[0], &health), 10_000);
    bencher.bench_local(|| reconciler.reconcile(&parent, &[], Timestamp::UNIX_EPOCH).unwrap());
}

fn bench_call(bencher: Bencher, input: &Input) {
    struct NoImports;
    impl Imports for NoImports {
        fn read(
            &self,
            _: &str,
            _: &Filter,
            _: &mut dyn FnMut(usize),
        ) -> Result<Vec<Group>, String> {
            Ok(Vec::new())
        }
        fn query(&self, _: &str, _: &str) -> Answer {
            Answer::Pending
        }
    }
    let (plugin, limits, imports) = (&*PLUGIN, Limits::default(), Arc::new(NoImports));
    bencher.bench(|| {
        plugin.aggregate(&limits, input, Duration::ZERO, imports.clone()).result.unwrap()
    });
}

fn input(children: usize) -> Input {
    let (reconciler, parent) =
        parent_with_children(plan(&json!({"name": "replicas"}), &[]), children);
    reconciler.input(&parent, Timestamp::UNIX_EPOCH).unwrap()
}

fn plan(aggregator: &Value, transforms: &[Value]) -> Plan {
    let spec = json!({
        "parent": {"apiVersion": "apps/v1", "kind": "ReplicaSet"},
        "sources": [{
            "name": "pods",
            "apiVersion": "v1",
            "kind": "Pod",
            "match": {"by": "Owner"},
            "transforms": transforms,
        }],
        "plugin": aggregator,
        "status": {"fields": ["replicas", "readyReplicas", "healthy"]},
    });
    let plugin = Sandboxed { component: PLUGIN.clone(), limits: Limits::default() };
    let resolve = |used: &PluginUse| LOADER.resolve(used, |_| Ok(plugin.clone()));
    Plan::new(Rules::new(&serde_json::from_value(spec).unwrap()).unwrap(), &resolve).unwrap()
}

/// Returns a reconciler and the Pod's owner, which has this many copies of the Pod as children.
fn parent_with_children(plan: Plan, children: usize) -> (Arc<Reconciler>, Parent) {
    let mut pod: Value = serde_json::from_slice(&POD).unwrap();
    let metadata = pod["metadata"].clone();
    let owner = &metadata["ownerReferences"][0];
    let parent = json!({
        "metadata": {"name": owner["name"], "namespace": metadata["namespace"], "uid": owner["uid"]},
    });
    let (mut server, pods) = (InMemory::default(), Kind::new("v1", "Pod"));
    let parents = plan.rules().parent_kind().clone();
    server.install(Resource::namespaced(parents.clone(), "replicasets"), None);
    server.insert(&parents, parent).unwrap();
    server.install(Resource::namespaced(pods.clone(), "pods"), None);
    for number in 0..children {
        pod["metadata"]["name"] = format!("pod-{number:06}").into();
        server.insert(&pods, pod.clone()).unwrap();
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let open = |spec: &WatchSpec, _: Option<&_>| {
        anyhow::Ok(runtime.block_on(View::snapshot(&server, spec, None)))
    };
    let reconciler = Arc::new(Reconciler::new(plan, Vec::new(), open).unwrap());
    let parent = reconciler.parent(reconciler.parents().all().remove(0));
    (reconciler, parent)
}

fn read(variable: &str) -> Vec<u8> {
    fs::read(env::var_os(variable).expect("run `cargo xtask bench micro`")).unwrap()
}
