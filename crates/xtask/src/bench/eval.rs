//! Measures the peak memory of `tributary eval` on large inputs of many shapes.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tributary_testkit::{Memory, parse_yaml};

use super::report::{MIB, against_target};

/// The most memory for each byte of input, beyond what a tiny input takes.
const TARGET: f64 = 3.0;
const PODS_PER_APP: usize = 100;

const AGGREGATION: &str = "\
apiVersion: tributary.dev/v1alpha1
kind: Aggregation
metadata: {name: apps}
spec:
  parent: {apiVersion: bench.test/v1, kind: App}
  sources: [{name: pods, apiVersion: v1, kind: Pod, match: {by: Label, label: app}}]
  plugin: {builtin: health}
  status: {fields: [health, total], conditions: [Ready]}
---
apiVersion: bench.test/v1
kind: App
metadata: {name: first, namespace: default}
---
apiVersion: v1
kind: Pod
metadata: {name: first, namespace: default, labels: {app: first}}
";

const ROLLUP: &str = "\
apiVersion: tributary.dev/v1alpha1
kind: Rollup
metadata: {name: first, namespace: default}
spec: {selector: {matchLabels: {app: web-0000}}}
---
";

const APP: &str =
    "apiVersion: bench.test/v1\nkind: App\nmetadata: {name: web-0000, namespace: default}\n";
const TINY_POD: &str = "apiVersion: v1\nkind: Pod\n\
    metadata: {name: pod-000000, namespace: default, labels: {app: web-0000}}\n\
    status: {phase: Running}\n";

/// An input: a head, as many items as fit, and a tail.
struct Shape {
    name: String,
    head: String,
    item: Box<dyn Fn(usize) -> String>,
    separator: &'static str,
    tail: &'static str,
    delivery: Delivery,
    exit_code: i32,
}

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    File,
    /// UTF-16 with Windows' line endings, as PowerShell writes it.
    Utf16,
    StandardInput,
    /// A file for each item.
    Folder,
}

pub(super) fn run(tributary: &Path, megabytes: u16) -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("aggregation.yaml"), AGGREGATION)?;
    let eval = || {
        let mut command = Command::new(tributary);
        command.current_dir(&dir).env("TRIBUTARY_CACHE_DIR", dir.path().join("cache"));
        command.args(["eval", "-f", "aggregation.yaml"]);
        command
    };
    // The first run compiles the plugin.
    measure(&mut eval(), 0)?;
    let (fixed, _) = measure(&mut eval(), 0)?;
    println!("\n`tributary eval`, which takes {:.0} MiB for a tiny input\n", fixed / MIB);
    println!("| Input | MB | Time, s | Peak MiB | Added memory ÷ input |\n|{}", " --- |".repeat(5));

    for shape in shapes()? {
        let (input, mut command) = (tempfile::tempdir()?, eval());
        let (size, file) = (usize::from(megabytes) * 1_000_000, input.path().join("input"));
        let size = shape.write(&file, size)? as f64;
        if shape.delivery == Delivery::StandardInput {
            command.args(["-f", "-"]).stdin(File::open(&file)?);
        } else {
            command.arg("-f").arg(&file);
        }
        let (peak, time) = measure(&mut command, shape.exit_code)?;
        let ratio = (peak - fixed) / size;
        println!(
            "| {} | {:.0} | {:.1} | {:.0} | {ratio:.2} ({}) |",
            shape.name,
            size / 1e6,
            time.as_secs_f64(),
            peak / MIB,
            against_target(ratio, TARGET)
        );
    }
    Ok(())
}

/// Returns a command's peak memory and its time. The peak is polled, because the one that `wait4`
/// reports is never below that of this process.
fn measure(command: &mut Command, exit_code: i32) -> Result<(f64, Duration)> {
    let (errors, start) = (tempfile::NamedTempFile::new()?, Instant::now());
    let mut child = command.stdout(Stdio::null()).stderr(errors.reopen()?).spawn()?;
    let mut peak = 0;
    while child.try_wait()?.is_none() {
        peak = Memory::of(child.id()).map_or(peak, |memory| memory.peak.max(peak));
        thread::sleep(Duration::from_millis(1));
    }
    let (time, said) = (start.elapsed(), fs::read_to_string(errors)?);
    ensure!(child.wait()?.code() == Some(exit_code), "{command:?} ended unexpectedly:\n{said}");
    ensure!(peak > 0, "the benchmark needs Linux");
    Ok((peak as f64, time))
}

fn shapes() -> Result<Vec<Shape>> {
    let pod = include_str!("pod.yaml").split_once('\n').unwrap_or_default().1;
    let [app_tree, pod_tree]: [Value; 2] = [parse_yaml(APP)?.remove(0), parse_yaml(pod)?.remove(0)];
    let documents = |name| Shape::new(name, "", objects(APP, pod), "---\n", "");
    let as_item = |yaml: &str| format!("- {}\n", yaml.trim_end().replace('\n', "\n  "));
    let list = objects(&as_item(APP), &as_item(pod));
    let compact = || objects(&app_tree.to_string(), &pod_tree.to_string());
    let pretty = objects(&format!("{app_tree:#}"), &format!("{pod_tree:#}"));
    let anchored = as_item(&format!("&pod\n{pod}"));
    // Any shorter, and they would pass the limit on what aliases may copy.
    let metadata = "metadata:\n  name: pod-000000\n  namespace: default\n  labels: {app: web-0000}";
    let merging = format!("<<: *pod\nkind: Template\n{metadata}\nnote: {}", "x".repeat(60));
    let merged = objects(&as_item(APP), &as_item(&merging));
    let unrelated = |number| format!("apiVersion: v1\nkind: Node\nmetadata: {{name: n{number}}}\n");

    let mut shapes = vec![
        documents("YAML documents"),
        Shape { delivery: Delivery::Utf16, ..documents("YAML documents in UTF-16") },
        Shape {
            delivery: Delivery::StandardInput,
            ..documents("YAML documents on standard input")
        },
        Shape { delivery: Delivery::Folder, ..documents("A file for each object") },
        Shape { head: ROLLUP.to_owned(), ..documents("YAML documents with a Rollup") },
        Shape::new("A YAML List", "apiVersion: v1\nitems:\n", list, "", "kind: List\n"),
        Shape::new(
            "A flow YAML List",
            "{apiVersion: v1, kind: List, items: [",
            compact(),
            ",",
            "]}",
        ),
        Shape::new(
            "A JSON List",
            r#"{"apiVersion":"v1","items":["#,
            pretty,
            ",\n",
            r#"],"kind":"List"}"#,
        ),
        Shape::new("A stream of JSON objects", "", compact(), "\n", ""),
        Shape::new("Tiny unrelated objects", "", unrelated, "---\n", ""),
        Shape::new("Tiny children", "", objects(APP, TINY_POD), "---\n", ""),
        Shape::new("Small unrelated objects that merge a whole Pod", &anchored, merged, "", ""),
        Shape {
            exit_code: 2,
            ..Shape::new("A list of zeros, which is refused", "[", zero, ",", "]")
        },
    ];
    for (role, api_version, kind) in [
        ("child", "v1", "Pod"),
        ("parent", "bench.test/v1", "App"),
        ("unrelated object", "v1", "Node"),
    ] {
        let metadata = r#"{"name":"giant","namespace":"default","labels":{"app":"first"}}"#;
        let json =
            format!(r#"{{"apiVersion":"{api_version}","kind":"{kind}","metadata":{metadata},"#);
        let yaml = format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {metadata}\n");
        let name = |content| format!("One {role} with {content}");
        let field = |number| format!(r#""k{number}":1"#);
        shapes.extend([
            Shape::new(
                &name("a JSON list of zeros"),
                &format!(r#"{json}"data":["#),
                zero,
                ",",
                "]}",
            ),
            Shape::new(&name("a JSON map"), &format!(r#"{json}"data":{{"#), field, ",", "}}"),
            Shape::new(&name("a YAML list"), &format!("{yaml}data:\n"), |_| "- a\n".into(), "", ""),
        ]);
    }
    Ok(shapes)
}

fn zero(_: usize) -> String {
    "0".to_owned()
}

/// Returns a function that makes each App in turn, followed by its Pods.
fn objects(app: &str, pod: &str) -> impl Fn(usize) -> String + use<> {
    let (app, pod) = (app.to_owned(), pod.to_owned());
    move |number| {
        let (owner, place) = (number / (PODS_PER_APP + 1), number % (PODS_PER_APP + 1));
        let text = if place == 0 { &app } else { &pod };
        text.replace("web-0000", &format!("web-{owner:04}"))
            .replace("pod-000000", &format!("pod-{number:06}"))
    }
}

impl Shape {
    fn new(
        name: &str,
        head: &str,
        item: impl Fn(usize) -> String + 'static,
        separator: &'static str,
        tail: &'static str,
    ) -> Self {
        let (name, head, item) = (name.to_owned(), head.to_owned(), Box::new(item));
        Self { name, head, item, separator, tail, delivery: Delivery::File, exit_code: 0 }
    }

    /// Writes about `size` bytes, and returns how many they are.
    fn write(&self, path: &Path, size: usize) -> Result<usize> {
        let (mut text, mut written) = (self.head.clone(), 0);
        let size = if self.delivery == Delivery::Utf16 { size / 2 } else { size };
        for number in 0.. {
            text += &(self.item)(number);
            if self.delivery == Delivery::Folder {
                fs::create_dir_all(path)?;
                fs::write(path.join(format!("{number}.yaml")), &text)?;
                written += std::mem::take(&mut text).len();
            }
            if written + text.len() >= size {
                break;
            }
            text += self.separator;
        }
        text += self.tail;
        let bytes = match self.delivery {
            Delivery::Folder => return Ok(written),
            Delivery::Utf16 => {
                let text = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
                text.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Delivery::File | Delivery::StandardInput => text.into_bytes(),
        };
        fs::write(path, &bytes)?;
        Ok(bytes.len())
    }
}
