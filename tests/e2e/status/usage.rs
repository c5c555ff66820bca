//! Bad flags and files, which are refused before any cluster is looked for.

use crate::support::Eval;

#[test]
fn bad_usage_and_bad_files_exit_with_2_and_name_the_cause() {
    let rule = "apiVersion: tributary.dev/v1alpha1\nkind: HealthRule\nmetadata: {name: a}\n";
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    let input = Eval::empty()
        .file("map.yaml", map)
        .file("joined.yaml", map.repeat(2))
        .file("nameless.yaml", map.replace("name:", "generateName:"))
        .file("idle.yaml", format!("{rule}spec: {{group: a.io, kind: A}}"))
        .file("typo.yaml", format!("{rule}spec: {{group: a.io, kind: A, statusles: true}}"));
    let cases = [
        ("-n shop", "required arguments"),
        ("-l a=b --helm-release shop", "cannot be used with"),
        ("-l a=b=c", "--selector"),
        ("deployment", "expected KIND/NAME"),
        ("-l a=b --fail-fast", "--wait"),
        ("-l a=b --timeout 1m", "--wait"),
        ("-l a=b --wait --timeout 0", "above zero"),
        ("-l a=b --wait --settle-for 99999999999h", "--settle-for"),
        ("-l a=b --expect Pod=0", "a number from 1"),
        ("-f -", "the input names no objects"),
        ("-f absent.yaml", "absent.yaml"),
        ("-f joined.yaml", "joined.yaml:4"),
        ("-f nameless.yaml", "nameless.yaml:3: metadata.name"),
        ("-l a=b --rules map.yaml", "the input has no HealthRule"),
        ("-l a=b --rules idle.yaml", "idle.yaml:4: spec: set exactly one of"),
        ("-l a=b --rules typo.yaml", "did you mean `statusless`?"),
        ("-l a=b", "cannot find a cluster"),
    ];
    for (args, cause) in cases {
        let outcome = input.tributary(["status"].into_iter().chain(args.split(' ')));
        assert_eq!(outcome.exits(2, &[cause]).stdout, "", "{args}");
    }
}
