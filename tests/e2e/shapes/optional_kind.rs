//! A source whose kind may not be installed.

use serde_json::json;

use super::example::{DEMO, Example, STAND_IN};

const UNSEEN: &str = "source certificates was not seen: its kind is not installed";

#[track_caller]
fn await_site(example: &Example, ready: &str, message: &str) {
    let ready = json!({"type": "Ready", "status": ready, "message": message});
    example.await_condition(&example.resource(DEMO, "Site"), "blog", ready);
}

#[test]
fn the_deployments_decide_while_certificates_are_not_installed() {
    let mut example = Example::start("optional-kind");
    await_site(&example, "True", &format!("1 of 1 healthy; {UNSEEN}"));
    let sources = json!({"sources": [{"state": "Current"}, {"state": "Absent"}]});
    example.await_status_in(&example.aggregations(), "optional-kind", sources);
    example.await_ready("optional-kind");
    example.assert_eval_reproduces();

    let deployments = example.resource("apps/v1", "Deployment");
    deployments.patch_status("blog", &json!({"availableReplicas": 0})).unwrap();
    let waiting = "Deployment blog is Progressing: 0 of 1 replicas are available";
    await_site(&example, "False", &format!("0 of 1 healthy; {waiting}; {UNSEEN}"));
    deployments.patch_status("blog", &json!({"availableReplicas": 1})).unwrap();

    example.apply_file(STAND_IN);
    await_site(&example, "True", "1 of 1 healthy");
    example.assert_eval_reproduces();

    example.apply_file("with-cert-manager/certificate.yaml");
    let pending = "1 of 2 healthy; Certificate blog-tls is Progressing: waiting for the issuer";
    await_site(&example, "False", pending);
    example.assert_eval_reproduces();

    example.resource("cert-manager.io/v1", "Certificate").delete("blog-tls").unwrap();
    let crds = example.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    crds.delete("certificates.cert-manager.io").unwrap();
    await_site(&example, "True", &format!("1 of 1 healthy; {UNSEEN}"));
}
