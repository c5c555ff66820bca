//! The inventory in the Secrets of a Helm release.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::dynamic_fixture::{children, existing, try_children};
use super::fixture::{app, merged, object};
use crate::Reason;

const WEB: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn release(status: &str, manifest: &str) -> Vec<u8> {
    let info = json!({"status": status, "description": "as told"});
    json!({"info": info, "manifest": manifest}).to_string().into()
}

fn secret(number: u32, status: &str, packed: &[u8]) -> Value {
    let labels =
        json!({"owner": "helm", "name": "app", "status": status, "version": number.to_string()});
    let data = json!({"release": BASE64_STANDARD.encode(BASE64_STANDARD.encode(packed))});
    object("Secret", &format!("a/v{number}"), json!({"metadata": {"labels": labels}, "data": data}))
}

fn revision(number: u32, status: &str, manifest: &str) -> Value {
    secret(number, status, &gzip(&release(status, manifest)))
}

fn listed(secrets: &[Value]) -> Vec<String> {
    let objects = [secrets, &[existing("Deployment", "a/web")]].concat();
    children(json!({"inventory": {"format": "Helm"}}), &app(json!({})), &objects)
}

#[test]
fn the_highest_revision_in_the_parent_s_namespace_counts() {
    let elsewhere = merged(revision(11, "failed", ""), json!({"metadata": {"namespace": "b"}}));
    let secrets = [revision(9, "failed", ""), revision(10, "deployed", WEB), elsewhere];
    assert_eq!(listed(&secrets), ["Deployment a/web"]);
    assert_eq!(listed(&secrets[2..]), ["Release/a/app is Missing: it is not installed"]);
}

#[test]
fn a_revision_that_is_not_deployed_counts_beside_its_objects() {
    for (status, expected) in [
        ("pending-install", "Progressing: revision 2 is pending-install"),
        ("pending-upgrade", "Progressing: revision 2 is pending-upgrade"),
        ("pending-rollback", "Progressing: revision 2 is pending-rollback"),
        ("uninstalling", "Progressing: revision 2 is uninstalling"),
        ("failed", "Degraded: revision 2 failed: as told"),
        ("unknown", "Unknown: revision 2 is unknown"),
    ] {
        let found = listed(&[revision(1, "deployed", ""), revision(2, status, WEB)]);
        assert_eq!(found, ["Deployment a/web", &format!("Release/a/app is {expected}")]);
    }
    let uninstalled = listed(&[revision(1, "uninstalled", WEB)]);
    assert_eq!(uninstalled, ["Release/a/app is Missing: it has been uninstalled"]);
}

#[test]
fn a_release_need_not_be_compressed() {
    assert_eq!(listed(&[secret(1, "deployed", &release("deployed", WEB))]), ["Deployment a/web"]);
}

#[test]
fn a_damaged_secret_is_named_and_no_earlier_revision_stands_in_for_it() {
    let packed = |bytes: &[u8]| secret(2, "deployed", bytes);
    for (damaged, cause) in [
        (merged(packed(b""), json!({"data": null})), "it has no key `release` with base64 in it"),
        (packed(&gzip(&release("deployed", WEB))[..20]), "its gzip stream is corrupt or cut short"),
        (packed(&gzip(b"{\"hush\": 1}")), "it does not hold a release"),
        (
            revision(2, "deployed", "metadata: {hush"),
            "its manifest cannot be read: the document at line 1 is not valid in a manifest",
        ),
        (
            revision(2, "deployed", &"---\nkind: Pod\n".repeat(10_001)),
            "its manifest has more than 10000 objects",
        ),
    ] {
        let expected = format!("Release/a/app is Unknown: Secret v2 is damaged: {cause}");
        assert_eq!(listed(&[revision(1, "deployed", WEB), damaged]), [expected]);
    }
}

#[test]
fn a_malformed_object_of_the_manifest_is_named_and_the_rest_still_counts() {
    let manifest = format!("{WEB}\n---\n{{apiVersion: v1, kind: Pod}}");
    let problem = "Release/a/app is Unknown: an object of its manifest is malformed: a Pod needs a \
                   name of 1 to 512 bytes";
    assert_eq!(listed(&[revision(1, "deployed", &manifest)]), ["Deployment a/web", problem]);
}

#[test]
fn at_says_where_the_parent_names_its_release() {
    let source = json!({"inventory": {"format": "Helm", "at": "/spec/release"}});
    let objects = [revision(1, "deployed", WEB), existing("Deployment", "a/web")];
    let parent = object("App", "a/other", json!({"spec": {"release": "app"}}));
    assert_eq!(children(source.clone(), &parent, &objects), ["Deployment a/web"]);
    let failure = try_children(source, &app(json!({})), &objects).err().unwrap();
    assert_eq!(failure.reason, Reason::InvalidParent);
}
