//! What `new` and `build` say when they cannot do their work, and what they leave behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;
use tributary_testkit::Project;

use super::{build, plugin, run};
use crate::support::{BINARY, Eval};

#[test]
fn new_writes_beside_other_files_but_never_over_one() {
    let here =
        Eval::empty().file("a/LICENSE", "mine").file("b/README.md", "mine").file("c/tests", "");
    let new = |dir, language| here.tributary(["plugin", "new", dir, "--lang", language]);
    let files = |dir| here.dir().join(dir).read_dir().unwrap().count();

    new("a", "go").exits(0, &["aggregate.go", "tributary plugin build"]);
    assert!(here.dir().join("a/.tributary/wit/plugin.wit").is_file());
    new("a", "python").exits(2, &["aggregate.go exists already"]);
    new("b", "go").exits(2, &["README.md exists already"]);
    new("c", "go").exits(2, &["tests exists already"]);
    new("b/README.md", "go").exits(2, &["cannot create b/README.md"]);
    new("d", "cobol").exits(2, &["rust, go, python, js, ts, c"]);
    assert_eq!((files("b"), files("c")), (1, 1));
    for file in ["a/LICENSE", "b/README.md"] {
        assert_eq!(fs::read_to_string(here.dir().join(file)).unwrap(), "mine");
    }
}

#[test]
fn build_says_why_a_folder_is_not_one_project() {
    let here = Eval::empty()
        .file("empty/notes.txt", "")
        .file("mixed/aggregate.py", "")
        .file("mixed/transform.go", "")
        .file("taken/aggregate.c", "")
        .file("taken/.tributary/notes.txt", "mine");
    let build = |dir| here.tributary(["plugin", "build", dir]);
    build("absent").exits(2, &["cannot read absent"]);
    build("empty").exits(2, &["holds no plugin", "tributary plugin new"]);
    build("mixed").exits(2, &["transform.go and aggregate.py"]);
    build("taken").exits(2, &[".tributary was not written by tributary"]);
    assert!(here.dir().join("taken/.tributary/notes.txt").is_file());
}

#[test]
fn a_missing_tool_or_target_gets_the_command_that_installs_it() {
    let here = Eval::empty();
    let bin = here.dir().join("bin");
    let build = |language| {
        let mut command = Command::new(BINARY);
        run(command.args(["plugin", "build"]).arg(here.dir().join(language)).env("PATH", &bin))
    };
    for (language, advice) in [
        ("rust", ["cargo is not installed", "rustup"]),
        ("go", ["go is not installed", "conda install"]),
        ("python", ["componentize-py is not installed", "pip install 'componentize-py"]),
        ("js", ["rolldown is not installed", "npm install"]),
        ("ts", ["tsc is not installed", "npm install"]),
        ("c", ["zig is not installed", "pip install 'ziglang"]),
    ] {
        here.tributary(["plugin", "new", language, "--lang", language]).succeeds();
        build(language).exits(2, &advice);
    }

    // `echo` stands in for a rustc that lacks the target: what it prints is not an existing folder.
    fs::create_dir(&bin).unwrap();
    for program in ["cargo", "rustc"] {
        std::os::unix::fs::symlink("/bin/echo", bin.join(program)).unwrap();
    }
    build("rust").exits(2, &["rustup target add wasm32-unknown-unknown"]);
}

#[test]
fn a_failed_build_leaves_the_last_component_and_a_damaged_sdk_is_restored() {
    let scratch = TempDir::new().unwrap();
    let dir = scratch.path().join("failing");
    let project = Project::template(BINARY.as_ref(), &dir, "c", "aggregate").unwrap();
    fs::write(dir.join(".tributary/json.c"), "damaged").unwrap();
    fs::write(dir.join(".tributary/left_over.c"), "from another version").unwrap();
    build(&project, "aggregate");
    let mode = |file| dir.join(file).metadata().unwrap().permissions().mode();
    assert_eq!(mode("plugin.wasm"), mode("README.md"));

    let component = || fs::read(dir.join("plugin.wasm")).unwrap();
    let last = component();
    let foreign = r#"__attribute__((import_module("elsewhere"), import_name("x"))) void stranger(void);
        __attribute__((constructor)) void start(void) { stranger(); }"#;
    for (source, causes) in [
        ("int broken(", ["extra.c:1", "zig failed"]),
        (foreign, ["cannot make a component", "elsewhere"]),
    ] {
        fs::write(dir.join("extra.c"), source).unwrap();
        plugin(&project, &["build"]).exits(1, &causes);
        assert!(component() == last);
    }
}
