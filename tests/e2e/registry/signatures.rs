//! Signatures by the real cosign, in a real registry.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tributary_sandbox::digest;
use tributary_testkit::scripted_http::{Response, Server};
use tributary_testkit::tools::Program;
use tributary_testkit::{Registry, cargo};

use super::{
    await_plugin, bare_cluster, oras, publish, pulled, run, serve, tagged_by, user_folder,
};
use crate::support::{Cluster, Eval, Guest, Make, Outcome};

const BUNDLE: &str = "--new-bundle-format=true --trusted-root=root.json";
const TAG: &str = "--new-bundle-format=false";
const EMPTY_ROOT: &str =
    r#"{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}"#;

/// A user with the key pairs `ours` and `theirs`.
struct Signer(Eval);

impl Signer {
    fn new() -> Self {
        let signer = Self(user_folder().file("root.json", EMPTY_ROOT));
        for name in ["ours", "theirs"] {
            signer.cosign(&format!("generate-key-pair --output-key-prefix={name}"));
        }
        signer
    }

    fn sign(&self, key: &str, layout: &str, image: &str) {
        let offline = "--use-signing-config=false --tlog-upload=false";
        self.cosign(&format!("sign --yes --key={key}.key {offline} {layout} {image}"));
    }

    fn public_key(&self, name: &str) -> String {
        fs::read_to_string(self.0.dir().join(format!("{name}.pub"))).unwrap()
    }

    fn pull(&self, image: &str, keys: &str) -> Outcome {
        run(&self.0, &format!("pull {image} --plain-http --verify-key {keys}"))
    }

    fn cosign(&self, line: &str) {
        let mut command = Command::new(Program::COSIGN.find_or_install().unwrap());
        command.args(line.split(' ')).current_dir(self.0.dir()).env_clear();
        // The mirror does not exist, so that cosign cannot turn to the public Sigstore.
        command.env("HOME", self.0.dir()).env("TUF_MIRROR", "file:///nonexistent");
        cargo::stdout(command.env("COSIGN_PASSWORD", "")).unwrap();
    }
}

fn manifest_of(pinned: &str) -> &str {
    pinned.split_once('@').unwrap().1
}

/// The tag under which a manifest's signatures are kept.
fn signature_tag(pinned: &str, layout: &str) -> String {
    manifest_of(pinned).replace(':', "-") + if layout == TAG { ".sig" } else { "" }
}

#[test]
fn pull_takes_only_what_a_trusted_key_has_signed_in_either_layout() {
    let (registry, signer) = (Registry::start().unwrap(), Signer::new());
    let (image, written) = (registry.image("mine:1"), signer.0.dir().join("plugin.wasm"));
    for (layout, name) in [(BUNDLE, "bundle"), (TAG, "tag")] {
        let component = Guest::tagging(name);
        let pinned = publish(&registry, &component);
        run(&signer.0, &format!("pull {pinned} --plain-http -o cached.wasm")).succeeds();
        signer.pull(&pinned, "ours.pub").exits(1, &["is not signed", manifest_of(&pinned)]);
        signer.sign("theirs", layout, &pinned);
        signer.pull(&image, "ours.pub").exits(1, &["none of the trusted keys"]);
        assert!(!written.exists());

        signer.sign("ours", layout, &pinned);
        assert_eq!(signer.pull(&image, "ours.pub").succeeds().stdout.trim(), pinned);
        assert!(fs::read(&written).unwrap() == component);

        let moved = publish(&registry, &Guest::tagging(&format!("after {name}")));
        signer.pull(&image, "ours.pub").exits(1, &["is not signed", manifest_of(&moved)]);
        let from = registry.image(&format!("mine:{}", signature_tag(&pinned, layout)));
        oras(&signer.0, &format!("tag {from} {}", signature_tag(&moved, layout)));
        signer.pull(&image, "ours.pub").exits(1, &["another digest", manifest_of(&pinned)]);
        assert!(fs::read(&written).unwrap() == component);
        fs::remove_file(&written).unwrap();
    }
    signer.pull(&image, "ours.key").exits(2, &["--verify-key", "no public key"]);
}

#[test]
fn a_bundle_is_found_on_a_later_page_of_the_referrers_api() {
    let (registry, signer) = (Registry::start().unwrap(), Signer::new());
    let pinned = publish(&registry, &Guest::tagging("one"));
    signer.sign("ours", BUNDLE, &pinned);
    let (host, tag) = (registry.host().to_owned(), signature_tag(&pinned, BUNDLE));
    let index = oras(&signer.0, &format!("manifest fetch {host}/mine:{tag}"));
    // The real registry lacks that API, so this one answers it and passes on the rest.
    let server = Server::start(move |request| match &request.path {
        path if path.ends_with(&tag) => Response::Body(404, Vec::new()),
        path if !path.contains("/referrers/") => {
            Response::Header(307, "location", format!("http://{host}{path}"), Vec::new())
        }
        path if request.parameters.is_empty() => {
            let next = format!("<{path}?last=1>; rel=\"next\"");
            Response::Header(200, "link", next, r#"{"manifests": []}"#.into())
        }
        _ => Response::Body(200, index.clone().into()),
    });
    let server = server.unwrap();
    signer.pull(&format!("{}/mine:1", server.host()), "ours.pub").succeeds();
}

#[test]
fn eval_verifies_with_the_keys_in_its_input() {
    let (registry, signer, make) = (Registry::start().unwrap(), Signer::new(), Make::default());
    let pinned = publish(&registry, &Guest::tagging("one"));
    signer.sign("ours", BUNDLE, &pinned);
    let eval = |keys: String| {
        user_folder().objects([
            pulled("mine", &pinned, json!({"verify": {"secret": {"name": "keys"}}})),
            make.object("v1", "Secret", "keys", json!({"stringData": {"cosign.pub": keys}})),
            make.aggregation("main", tagged_by("mine")),
            make.parent("shop", json!({})),
        ])
    };
    let (ours, theirs) = (signer.public_key("ours"), signer.public_key("theirs"));
    eval(theirs.clone()).run().exits(2, &["spec.source.image", "none of the trusted keys"]);
    eval("hunter2".into()).run().exits(2, &["spec.source.verify", "Secret keys", "no public key"]);
    assert!(eval(theirs + &ours).run().succeeds().stdout.contains(r#""one""#));
}

fn apply(cluster: &Cluster, kind: &str, content: Value) {
    cluster.client().apply(&cluster.make.object("v1", kind, "keys", content)).unwrap();
}

#[test]
fn the_last_signed_component_runs_until_its_key_is_no_longer_trusted() {
    let (mut cluster, cache) = (bare_cluster(), TempDir::new().unwrap());
    let (mut registry, signer) = (Registry::start().unwrap(), Signer::new());
    let trust = |cluster: &Cluster, name| {
        apply(cluster, "Secret", json!({"stringData": {"cosign.pub": signer.public_key(name)}}));
    };
    let assert_runs = |cluster: &Cluster, parent, tag| {
        cluster.add_parent(parent, json!({}));
        cluster.await_status(parent, json!({"tag": tag}));
    };
    let one = publish(&registry, &Guest::tagging("one"));
    let source = json!({"interval": "1s", "verify": {"secret": {"name": "keys"}}});
    cluster.create(pulled("mine", &registry.image("mine:1"), source));
    cluster.aggregate("main", tagged_by("mine"));
    serve(&mut cluster, &cache);
    await_plugin(&cluster, "mine", "LoadFailed", "keys does not exist");
    trust(&cluster, "ours");
    await_plugin(&cluster, "mine", "VerificationFailed", "is not signed");
    signer.sign("ours", BUNDLE, &one);
    assert_eq!(await_plugin(&cluster, "mine", "Loaded", "")["verifiedManifest"], manifest_of(&one));

    let two = publish(&registry, &Guest::tagging("two"));
    await_plugin(&cluster, "mine", "VerificationFailed", "is not signed; the last good component");
    assert_runs(&cluster, "after-a-move", "one");

    let empty = TempDir::new().unwrap();
    serve(&mut cluster, &empty);
    assert_runs(&cluster, "with-an-empty-cache", "one");
    registry.stop();
    serve(&mut cluster, &cache);
    assert_runs(&cluster, "without-the-registry", "one");
    registry.restart().unwrap();

    trust(&cluster, "theirs");
    cluster.await_not_ready("main", "PluginUnavailable");
    signer.sign("theirs", TAG, &two);
    assert_runs(&cluster, "under-the-new-key", "two");
}

#[test]
fn a_cached_component_that_was_never_verified_does_not_run_once_signatures_are_required() {
    let (mut cluster, cache) = (bare_cluster(), TempDir::new().unwrap());
    let (registry, component) = (Registry::start().unwrap(), Guest::tagging("one"));
    let pinned = publish(&registry, &component);
    cluster.create(pulled("mine", &pinned, json!({})));
    cluster.aggregate("main", tagged_by("mine"));
    serve(&mut cluster, &cache);
    assert_eq!(await_plugin(&cluster, "mine", "Loaded", "")["digest"], digest(&component));
    cluster.await_ready("main");

    apply(&cluster, "ConfigMap", json!({"data": {"trusted_root.json": EMPTY_ROOT}}));
    let keyless =
        json!({"issuer": "https://a.example", "subject": "*", "trustedRoot": {"name": "keys"}});
    let verify = |verify| json!({"spec": {"source": {"verify": verify}}});
    cluster.plugins().merge_patch("mine", &verify(json!({"keyless": keyless}))).unwrap();
    cluster.await_not_ready("main", "PluginUnavailable");
    await_plugin(&cluster, "mine", "VerificationFailed", "is not signed");

    cluster.operator_mut().kill();
    cluster.plugins().merge_patch("mine", &verify(Value::Null)).unwrap();
    cluster.serve_with(&cluster.plane.kubeconfig(), |command| {
        command.env("TRIBUTARY_CACHE_DIR", cache.path()).args(["--require-signed-plugins"])
    });
    let status = await_plugin(&cluster, "mine", "VerificationFailed", "--require-signed-plugins");
    assert!(status["exports"].is_null(), "{status}");
    assert_eq!(cluster.operator().count_log_lines(&digest(&component)), 0);
}
