//! Times every kind of match at one size and at ten times that size, for `cargo xtask bench
//! selectors`. A join that follows its matches grows about tenfold, and a quadratic one a
//! hundredfold. An argument sets the smaller number of parents.

mod cases;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tributary_cache::{View, WatchSpec};
use tributary_client::{InMemory, Kind, Resource};
use tributary_reconcile::{Plan, Plugin, Reconcile, Reconciler, Rules};
use tributary_sandbox::{Call, Export, Filter, Group, Imports, Input, Needs, Output, Subject};

use self::cases::{CHILDREN_PER_PARENT, Case, MIDDLE, Make};

const GROWTH: usize = 10;
/// Ten times the objects no longer fit the processor's caches, so each costs a little more.
const TARGET: f64 = 20.0;
const RUNS: usize = 2;
const SOURCE: &str = "children";

/// What finding every match cost, with the building of the indexes.
struct Cost {
    children_of_parents: Duration,
    parents_of_children: Duration,
    matches: usize,
}

fn main() -> Result<()> {
    let parents = std::env::args().nth(1).map_or(Ok(500), |text| text.parse());
    let parents: usize = parents.context("the argument must be a number of parents")?;
    let (runtime, children) = (Runtime::new()?, parents * CHILDREN_PER_PARENT);
    println!(
        "\nFrom {parents} parents and {children} children to {GROWTH} times as many of each\n"
    );
    println!("| Match | Matches | Children of every parent, ms | Parents of every child, ms |");
    println!("| --- | --- | --- | --- |");
    let mut worst = 0.0_f64;
    for case in cases::all() {
        let measure = |parents| quickest(&runtime, &case, parents).context(case.name.clone());
        let (small, large) = (measure(parents)?, measure(parents * GROWTH)?);
        let mut cell = |time: fn(&Cost) -> Duration| {
            let [small, large] = [&small, &large].map(|cost| time(cost).as_secs_f64() * 1e3);
            worst = worst.max(large / small);
            format!("{small:.1} → {large:.1} (× {:.1})", large / small)
        };
        let (down, up) =
            (cell(|cost| cost.children_of_parents), cell(|cost| cost.parents_of_children));
        println!("| {} | {} → {} | {down} | {up} |", case.name, small.matches, large.matches);
    }
    let verdict = if worst <= TARGET { "met" } else { "MISSED" };
    println!("\nThe largest growth: {worst:.1} (target {TARGET}, {verdict})");
    Ok(())
}

/// The least of several runs, because whatever else the machine does can only add to a time.
fn quickest(runtime: &Runtime, case: &Case, parents: usize) -> Result<Cost> {
    let mut least = measure(runtime, case, parents)?;
    for _ in 1..RUNS {
        let cost = measure(runtime, case, parents)?;
        least.children_of_parents = least.children_of_parents.min(cost.children_of_parents);
        least.parents_of_children = least.parents_of_children.min(cost.parents_of_children);
    }
    Ok(least)
}

fn measure(runtime: &Runtime, case: &Case, parents: usize) -> Result<Cost> {
    let counter =
        Arc::new(Counter { reads: case.matching["by"] == "Lookup", ..Counter::default() });
    let plan =
        Plan::new(Rules::new(&serde_json::from_value(spec(case))?)?, &|_| Ok(counter.clone()))?;
    let mut server = InMemory::default();
    add(&mut server, "Parent", parents, &case.parent)?;
    add(&mut server, "Child", parents * CHILDREN_PER_PARENT, &case.child)?;
    if let Some((_, middle)) = &case.middle {
        add(&mut server, MIDDLE, parents, middle)?;
    }
    let open = |spec: &WatchSpec, _: Option<&_>| {
        anyhow::Ok(runtime.block_on(View::snapshot(&server, spec, None)))
    };
    let reconciler = Reconciler::new(plan, Vec::new(), open)?;
    let view = reconciler.source_views().len() - 1;
    let (parents, children) =
        (reconciler.parents().all(), reconciler.source_views()[view].view.all());

    let start = Instant::now();
    for parent in parents {
        reconciler.reconcile(&reconciler.parent(parent), &[], Timestamp::UNIX_EPOCH)?;
    }
    let (children_of_parents, start) = (start.elapsed(), Instant::now());
    let matches = children.iter().map(|child| reconciler.parents_of(view, child).len()).sum();
    let parents_of_children = start.elapsed();
    let counted = counter.children.load(Relaxed);
    ensure!(counted == matches, "parents have {counted} children, but children {matches} parents");
    Ok(Cost { children_of_parents, parents_of_children, matches })
}

fn spec(case: &Case) -> Value {
    let source = |name: &str, kind: &str, matching: &Value| json!({"name": name, "apiVersion": "bench/v1", "kind": kind, "match": matching});
    let mut sources = vec![source(SOURCE, "Child", &case.matching)];
    if let Some((matching, _)) = &case.middle {
        sources[0]["match"]["via"] = "middle".into();
        sources.insert(0, source("middle", MIDDLE, matching));
    }
    json!({
        "parent": {"apiVersion": "bench/v1", "kind": "Parent", "fields": ["/spec"]},
        "sources": sources,
        "plugin": {"name": "counter"},
        "status": {"fields": ["count"]},
    })
}

fn add(server: &mut InMemory, name: &str, count: usize, make: &Make) -> Result<()> {
    let kind = Kind::new("bench/v1", name);
    server.install(Resource::namespaced(kind.clone(), name.to_lowercase()), None);
    for number in 0..count {
        let mut object = make(number);
        for (field, default) in [
            ("name", format!("object-{number}")),
            ("namespace", "default".to_owned()),
            ("uid", format!("{name}-{number}")),
        ] {
            if object["metadata"][field].is_null() {
                object["metadata"][field] = default.into();
            }
        }
        server.insert(&kind, object)?;
    }
    Ok(())
}

/// A native aggregator that only counts children, so that nearly all the time is the join's.
#[derive(Default)]
struct Counter {
    /// Whether it reads the children with its parent's selector.
    reads: bool,
    children: AtomicUsize,
}

impl Counter {
    fn count(&self, groups: &[Group]) {
        let groups = groups.iter().filter(|group| group.source == SOURCE);
        let count = groups.map(|group| group.objects.matches(r#""kind""#).count()).sum();
        self.children.fetch_add(count, Relaxed);
    }
}

fn returns<T>(value: T) -> Call<T> {
    Call { result: Ok(value), logs: Vec::new() }
}

impl Plugin for Counter {
    fn identity(&self) -> String {
        "counter".to_owned()
    }

    fn check(&self, _: Export, _: &str, _: &Subject, _: Arc<dyn Imports>) -> Call<Needs> {
        returns(Needs { fields: Some(Vec::new()) })
    }

    fn transform(&self, object: &str, _: &str) -> Call<Option<String>> {
        returns(Some(object.to_owned()))
    }

    fn aggregate(&self, input: &Input, _: Timestamp, imports: Arc<dyn Imports>) -> Call<Output> {
        if self.reads {
            let parent: Value = serde_json::from_str(&input.parent).unwrap();
            let labels = parent["spec"]["selector"].as_str().map(str::to_owned);
            let filter = Filter { cluster: None, namespace: None, name: None, labels };
            self.count(&imports.read(SOURCE, &filter, &mut |_| {}).unwrap());
        }
        self.count(&input.children);
        returns(Output { status: None, requeue_after_ms: None })
    }
}
