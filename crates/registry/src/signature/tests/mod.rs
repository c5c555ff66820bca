//! Keyless signatures. The end-to-end tests cover those with keys, which the real cosign can make.

mod sigstore;

use self::sigstore::Sigstore;
use super::layout::SIGNATURE_PREDICATE;
use super::{Policy, Signature};
use crate::Digest;

const ISSUER: &str = "https://issuer.example";
const SUBJECT: &str = "https://git.example/team/plugin@refs/tags/v1";

fn manifest() -> Digest {
    Digest::of(b"manifest")
}

fn policy(sigstore: &Sigstore, issuer: &str, subject: &str) -> Policy {
    Policy::keyless(sigstore.trusted_root().as_bytes(), issuer, subject).unwrap()
}

#[track_caller]
fn assert_refused(policy: &Policy, signature: &Signature, manifest: Digest, words: &str) {
    let refusal = policy.check(signature, manifest).unwrap_err().to_string();
    assert!(refusal.contains(words), "{refusal}");
}

#[test]
fn both_layouts_need_the_issuer_the_subject_the_root_and_the_digest() {
    let (ours, other) = (Sigstore::new(), Sigstore::new());
    let (signer, trusting) = (ours.signer(ISSUER, SUBJECT), policy(&ours, ISSUER, SUBJECT));
    for signature in
        [signer.simple_signing(manifest()), signer.bundle(manifest(), SIGNATURE_PREDICATE)]
    {
        trusting.check(&signature, manifest()).unwrap();
        let any_tag = policy(&ours, ISSUER, "https://git.example/team/plugin@refs/tags/*");
        any_tag.check(&signature, manifest()).unwrap();

        assert_refused(&trusting, &signature, Digest::of(b"other"), "another digest");
        for (policy, words) in [
            (policy(&ours, ISSUER, "https://git.example/team/plugin"), "another subject"),
            (policy(&ours, ISSUER, &SUBJECT.replace('1', "?")), "another subject"),
            (policy(&ours, "https://other.example", SUBJECT), "issuer"),
            (policy(&other, ISSUER, SUBJECT), "is not valid"),
        ] {
            assert_refused(&policy, &signature, manifest(), words);
        }
    }
}

#[test]
fn an_attestation_or_a_signature_that_no_log_has_is_refused() {
    let sigstore = Sigstore::new();
    let (signer, policy) = (sigstore.signer(ISSUER, SUBJECT), policy(&sigstore, ISSUER, SUBJECT));
    let attestation = signer.bundle(manifest(), "https://scanner.example/report");
    assert_refused(&policy, &attestation, manifest(), "is not a signature");

    let mut unlogged = signer.simple_signing(manifest());
    let Signature::SimpleSigning { annotations, .. } = &mut unlogged else { unreachable!() };
    annotations.remove("dev.sigstore.cosign/bundle");
    assert_refused(&policy, &unlogged, manifest(), "is not valid");
}

#[test]
fn a_trusted_signature_cannot_be_moved_to_another_payload() {
    let sigstore = Sigstore::new();
    let (signer, policy) = (sigstore.signer(ISSUER, SUBJECT), policy(&sigstore, ISSUER, SUBJECT));
    let (mut forged, other) = (signer.simple_signing(manifest()), Digest::of(b"other"));
    let Signature::SimpleSigning { payload, .. } = &mut forged else { unreachable!() };
    *payload = payload.replace(&manifest().hex(), &other.hex());
    assert_refused(&policy, &forged, other, "is not valid");
}
