//! `plugin push`, `plugin pull` and `eval`, against a real registry.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tributary_sandbox::digest;
use tributary_testkit::{Login, Registry};

use super::{oras, pulled, run, tagged_by, user_folder};
use crate::support::{Eval, Guest, Make, assert_includes, probe};

const DOCKER_CONFIG: &str = "docker/config.json";

fn read(user: &Eval, file: &str) -> Vec<u8> {
    fs::read(user.dir().join(file)).unwrap()
}

#[test]
fn oras_reads_what_was_pushed_and_what_oras_pushes_is_pulled() {
    let registry = Registry::start().unwrap();
    let (ours, theirs) = (registry.image("team/ours:1"), registry.image("team/theirs:1"));
    let user = Eval::empty().file("проект/plugin.wasm", probe());
    let push = || run(&user, &format!("push проект {ours} --plain-http")).succeeds().stdout;
    let pinned = push();
    assert_eq!(pinned, format!("{ours}@{}", oras(&user, &format!("resolve {ours}"))));
    assert_eq!(push(), pinned, "the same component has the same manifest");

    let fetch = |what| oras(&user, &format!("manifest {what} {ours}")).parse::<Value>().unwrap();
    assert_includes(
        &fetch("fetch"),
        json!({
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "config": {"mediaType": "application/vnd.wasm.config.v0+json"},
            "layers": [{"mediaType": "application/wasm", "digest": digest(&probe())}],
        }),
    );
    let config = fetch("fetch-config");
    let layout =
        json!({"architecture": "wasm", "os": "wasip2", "layerDigests": [digest(&probe())]});
    assert_includes(&config, layout);
    assert!(config["component"]["exports"].to_string().contains("tributary:plugin/aggregate"));
    oras(&user, &format!("pull {ours} -o by-oras"));
    assert!(read(&user, "by-oras/plugin.wasm") == probe());

    let user = user_folder().file("a.wasm", Guest::tagging("a")).file("README.md", "Hello");
    oras(&user, &format!("push {theirs} a.wasm:application/wasm README.md:text/markdown"));
    let pinned = run(&user, &format!("pull {theirs} --plain-http")).succeeds().stdout;
    assert_eq!(read(&user, "plugin.wasm"), Guest::tagging("a"));

    // The tag moves to an artifact that is not a plugin. The digest still refers to the plugin.
    oras(&user, &format!("push {theirs} README.md"));
    run(&user, &format!("pull {theirs} --plain-http")).exits(1, &[&theirs, "application/wasm"]);
    assert_eq!(read(&user, "plugin.wasm"), Guest::tagging("a"));
    let other = user_folder();
    run(&other, &format!("pull {} --plain-http -o b.wasm", pinned.trim())).succeeds();
    assert_eq!(read(&other, "b.wasm"), Guest::tagging("a"));
    run(&other, &format!("pull {theirs}0 --plain-http")).exits(1, &["404", "manifest unknown"]);
    run(&other, &format!("pull {theirs}")).exits(1, &["--plain-http"]);
}

#[test]
fn bad_usage_is_refused_before_any_request() {
    let registry = Registry::start().unwrap();
    let image = registry.image("mine:1");
    let user = user_folder().file("good.wasm", Guest::tagging("a")).file("notes.txt", "Hello");
    for (line, cause) in [
        (format!("push notes.txt {image}"), "not a WebAssembly component"),
        (format!("push absent.wasm {image}"), "absent.wasm: cannot read it"),
        (format!("push good.wasm {image}@{}", digest(b"")), "push to a tag"),
        (format!("pull {image} --ca-file notes.txt"), "certificates in PEM"),
        (format!("pull {}", registry.image("Mine:1")), "lower case"),
    ] {
        run(&user, &format!("{line} --plain-http")).exits(2, &[cause]);
    }
    assert!(!registry.log().contains("/v2/"), "{}", registry.log());
}

#[test]
fn a_private_registry_takes_its_authority_and_a_login_from_dockers_config_or_helper() {
    let registry = Registry::start_with_tls(Login::Basic).unwrap();
    let (image, authority) = (registry.image("mine:1"), registry.authority().unwrap());
    let user = user_folder().file("a.wasm", Guest::tagging("a")).file("ca.pem", authority);
    let push = format!("push a.wasm {image} --ca-file ca.pem");
    run(&user, &format!("push a.wasm {image}")).exits(1, &["certificate", "--ca-file"]);
    run(&user, &push).exits(1, &["401", "config.json", "no login"]);
    let user = user.file(DOCKER_CONFIG, registry.docker_config("hunter2").to_string());
    assert!(!run(&user, &push).exits(1, &["401"]).stderr.contains("hunter2"));
    let config = format!("\u{feff}{:#}", registry.docker_config(Registry::PASSWORD));
    let user = user.file(DOCKER_CONFIG, config.replace('\n', "\r\n"));
    run(&user, &push).succeeds();

    let answer = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
    let helper = format!(
        "#!/bin/sh\nread -r host\n[ \"$1 $host\" = 'get {}' ] && echo '{answer}'\n",
        registry.host()
    );
    let make = Make::default();
    let source = json!({"plainHttp": null, "caConfigMap": {"name": "ca"}});
    let user = user_folder().file("bin/docker-credential-vault", helper).objects([
        pulled("mine", &image, source),
        make.object("v1", "ConfigMap", "ca", json!({"data": {"ca.crt": authority}})),
        make.aggregation("main", tagged_by("mine")),
        make.parent("shop", json!({})),
    ]);
    let bin = user.dir().join("bin");
    let user = user.env("PATH", &bin).file(DOCKER_CONFIG, r#"{"credsStore": "vault"}"#);
    user.run().exits(2, &["spec.source.image", "401", "helper cannot be run"]);
    fs::set_permissions(bin.join("docker-credential-vault"), PermissionsExt::from_mode(0o700))
        .unwrap();
    assert_eq!(user.run().succeeds().status("shop")["tag"], "a");
}

#[test]
fn a_credential_helper_wins_over_a_login_that_is_left_in_the_file() {
    let registry = Registry::start_with(Login::Basic).unwrap();
    let host = registry.host();
    let answer = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
    let mut user = user_folder().file("a.wasm", Guest::tagging("a"));
    for (helper, known_host) in [("vault", host), ("empty", "registry.example")] {
        let path = format!("bin/docker-credential-{helper}");
        let script = format!(
            "#!/bin/sh\nread -r host\n[ \"$host\" = {known_host} ] && echo '{answer}' && exit\n\
             echo credentials not found in native keychain\nexit 1\n"
        );
        user = user.file(&path, script);
        fs::set_permissions(user.dir().join(path), PermissionsExt::from_mode(0o700)).unwrap();
    }
    let bin = user.dir().join("bin");
    let user = user.env("PATH", bin).file(DOCKER_CONFIG, "");
    let push = |key: &str, password: &str, mut config: Value| {
        config["auths"] = json!({key: {"username": Registry::USER, "password": password}});
        fs::write(user.dir().join(DOCKER_CONFIG), config.to_string()).unwrap();
        run(&user, &format!("push a.wasm {} --plain-http", registry.image("mine:1")))
    };

    push(host, "outdated", json!({"credsStore": "vault"})).succeeds();
    push(&format!("https://{host}/v1/"), "outdated", json!({"credsStore": "vault"})).succeeds();
    push(host, "outdated", json!({"credsStore": "empty", "credHelpers": {host: "vault"}}))
        .succeeds();
    push(host, Registry::PASSWORD, json!({"credsStore": "empty"}))
        .exits(1, &["401", "`docker-credential-empty` has no login"]);
    // An empty name selects the file for one registry.
    push(host, Registry::PASSWORD, json!({"credsStore": "empty", "credHelpers": {host: ""}}))
        .succeeds();
}

#[test]
fn a_token_is_obtained_with_a_password_with_an_identity_token_or_anonymously() {
    let registry = Registry::start_with(Login::Token).unwrap();
    let (private, public) = (registry.image("team/mine:1"), registry.image("public/mine:1"));
    let with = |config: Value| {
        let user = user_folder().env("RUST_LOG", "trace").file("a.wasm", Guest::tagging("a"));
        user.file(DOCKER_CONFIG, config.to_string())
    };
    let owner = with(registry.docker_config(Registry::PASSWORD));
    for image in [&private, &public] {
        let log = run(&owner, &format!("push a.wasm {image} --plain-http")).succeeds().stderr;
        // Every token starts with the base64 of `{"alg"`.
        assert!(!log.contains("sesame") && !log.contains("eyJhbGci"), "{log}");
    }

    let anonymous = with(json!({}));
    run(&anonymous, &format!("pull {public} --plain-http")).succeeds();
    run(&anonymous, &format!("pull {private} --plain-http")).exits(1, &["401", "no login"]);
    run(&anonymous, &format!("push a.wasm {public} --plain-http")).exits(1, &["401"]);
    let mistaken = with(registry.docker_config("hunter2"));
    run(&mistaken, &format!("pull {private} --plain-http")).exits(1, &["token service", "401"]);
    let entry = json!({"identitytoken": Registry::IDENTITY_TOKEN});
    let with_identity_token = with(json!({"auths": {registry.host(): entry}}));
    run(&with_identity_token, &format!("pull {private} --plain-http")).succeeds();
    assert_eq!(read(&with_identity_token, "plugin.wasm"), Guest::tagging("a"));
}

#[test]
fn a_pinned_image_comes_from_the_cache_unless_that_is_damaged() {
    let mut registry = Registry::start().unwrap();
    let author = user_folder().file("a.wasm", Guest::tagging("a"));
    let pushed = run(&author, &format!("push a.wasm {} --plain-http", registry.image("mine:1")));
    let user = user_folder();
    let pull = format!("pull {} --plain-http", pushed.succeeds().stdout.trim());
    run(&user, &pull).succeeds();

    for file in fs::read_dir(user.dir().join("cache/blobs")).unwrap() {
        fs::write(file.unwrap().path(), Guest::tagging("planted")).unwrap();
    }
    run(&user, &pull).exits(0, &["damaged"]);
    assert_eq!(read(&user, "plugin.wasm"), Guest::tagging("a"));

    registry.stop();
    run(&user, &format!("{pull} -o again.wasm")).succeeds();
    assert_eq!(read(&user, "again.wasm"), Guest::tagging("a"));
}
