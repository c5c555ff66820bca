//! Detects which of the SDK's modules a project imports.
//!
//! An import decides whether a project offers `pieces`, or `reconcile` beside another export. The
//! name of a file or of a function would not do, because a project from before contract 1.1.0 may
//! have any such name. The sources are read as text, because most toolchains must be told the
//! exports before they run.

use std::fs;
use std::path::Path;

use crate::Language;

/// Whether a source imports a module.
type Imports = fn(source: &str, module: &str) -> bool;

/// Whether a source file at the top level of `dir` imports this module of the SDK. A file that
/// cannot be read is left for the toolchain to report.
pub(crate) fn is_imported(dir: &Path, language: Language, module: &str) -> bool {
    let (extensions, imports): (&[&str], Imports) = match language {
        // A macro declares the export.
        Language::Rust => return false,
        // The project's own header of that name hides the SDK's.
        Language::C if dir.join(c_header(module)).exists() => return false,
        Language::C => (&[".c", ".h"], c_includes),
        Language::Go => (&[".go"], go_imports),
        Language::Python => (&[".py"], python_imports),
        Language::JavaScript | Language::TypeScript => (&[".js", ".ts"], script_imports),
    };
    let is_source = |name: &str| {
        extensions.iter().any(|extension| name.ends_with(extension))
            && !name.starts_with('.')
            && !name.ends_with("_test.go")
    };
    let entries = dir.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| is_source(&entry.file_name().to_string_lossy()) && entry.path().is_file())
        .filter_map(|entry| fs::read(entry.path()).ok())
        .any(|bytes| {
            imports(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'), module)
        })
}

/// The lines of a source, trimmed, and each cut off where a line comment starts.
fn code<'a>(source: &'a str, comment: &'a str) -> impl Iterator<Item = &'a str> {
    source.lines().map(move |line| line.split_once(comment).map_or(line, |(code, _)| code).trim())
}

fn c_header(module: &str) -> String {
    format!("tributary/{module}.h")
}

fn c_includes(source: &str, module: &str) -> bool {
    code(source, "//")
        .filter_map(|line| line.strip_prefix('#')?.trim_start().strip_prefix("include"))
        .any(|rest| rest.split(['"', '<', '>']).nth(1) == Some(&c_header(module)))
}

fn go_imports(source: &str, module: &str) -> bool {
    code(source, "//")
        .filter_map(|line| line.split_once(&format!("\"tributary.dev/tributary/{module}\"")))
        .any(|(before, _)| before.starts_with("import") || before.split_whitespace().count() < 2)
}

fn script_imports(source: &str, module: &str) -> bool {
    code(source, "//").any(|line| {
        ["import", "export", "}", "from", "/** @import"].iter().any(|start| line.starts_with(start))
            && ['"', '\'']
                .iter()
                .any(|quote| line.contains(&format!("{quote}#tributary/{module}{quote}")))
    })
}

fn python_imports(source: &str, module: &str) -> bool {
    let has = |names: &str, name: &str| {
        names
            .split(',')
            .any(|item| item.split([' ', '(', ')']).find(|word| !word.is_empty()) == Some(name))
    };
    let mut lines = code(source, "#");
    while let Some(line) = lines.next() {
        let found = if let Some(modules) = line.strip_prefix("import ") {
            has(modules, &format!("tributary.{module}"))
        } else if let Some(names) = line.strip_prefix("from tributary import ") {
            let mut names = names.to_owned();
            while names.starts_with('(') && !names.contains(')') {
                names.push_str(lines.next().unwrap_or(")"));
            }
            has(&names, module)
        } else {
            line.starts_with(&format!("from tributary.{module} import"))
        };
        if found {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Project;

    fn world(aggregator: &str, files: &[(&str, &str)]) -> &'static str {
        let dir = tempfile::tempdir().unwrap();
        for (name, source) in [(aggregator, "")].iter().chain(files) {
            let path = dir.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, source).unwrap();
        }
        Project::open(dir.path()).unwrap().world()
    }

    #[test]
    fn an_import_of_the_module_in_any_source_file_adds_the_export() {
        for (extension, source) in [
            ("c", "#include \"tributary/pieces.h\""),
            ("c", "\u{feff}# include <tributary/pieces.h>  // why\r\n"),
            ("go", "import \"tributary.dev/tributary/pieces\""),
            ("go", "import (\n\t\"fmt\"\n\tp \"tributary.dev/tributary/pieces\"\n)"),
            ("js", "import { definePieces } from '#tributary/pieces'"),
            ("ts", "import {\n  definePieces,\n} from \"#tributary/pieces\";"),
            ("py", "from tributary.pieces import Pieces"),
            ("py", "import json, tributary.pieces as sdk"),
            ("py", "from tributary import log, pieces"),
            ("py", "from tributary import (\n    Input,  # (why)\n    pieces,\n)"),
        ] {
            let aggregator = format!("aggregate.{extension}");
            for file in [&aggregator, &format!("more.{extension}")] {
                let world = world(&aggregator, &[(file, source)]);
                assert_eq!(world, "aggregator-in-pieces", "{file}: {source}");
            }
        }
    }

    #[test]
    fn names_comments_and_other_modules_add_no_export() {
        for (extension, source) in [
            ("c", "#include \"pieces.h\"\nvoid pieces_summarize(void) {}"),
            ("c", "// #include \"tributary/pieces.h\""),
            ("go", "import \"mine/pieces\"\nfunc (config) Summarize() {}"),
            ("go", "// import \"tributary.dev/tributary/pieces\""),
            ("go", "const name = \"tributary.dev/tributary/pieces\""),
            ("js", "export const pieces = { summarize, merge, finish };"),
            ("ts", "// import { definePieces } from \"#tributary/pieces\";"),
            ("py", "import pieces\nfrom pieces import summarize, merge, finish"),
            ("py", "# from tributary.pieces import Pieces"),
            ("py", "from tributary import (Json as pieces,\n"),
        ] {
            let aggregator = format!("aggregate.{extension}");
            let world = world(&aggregator, &[(&format!("pieces.{extension}"), source)]);
            assert_eq!(world, "aggregator", "{source}");
        }
    }

    #[test]
    fn an_own_header_a_test_and_a_project_with_no_aggregator_add_no_export() {
        let include = ("more.c", "#include \"tributary/pieces.h\"");
        assert_eq!(world("aggregate.c", &[include, ("tributary/pieces.h", "")]), "aggregator");
        assert_eq!(world("transform.c", &[include]), "transformer");
        let test = ("more_test.go", "import \"tributary.dev/tributary/pieces\"");
        assert_eq!(world("aggregate.go", &[test]), "aggregator");
    }

    #[test]
    fn beside_another_export_a_file_named_reconcile_needs_the_import() {
        for (extension, import) in [
            ("c", "#include \"tributary/reconcile.h\""),
            ("go", "import \"tributary.dev/tributary/reconcile\""),
            ("ts", "import type { Input } from '#tributary/reconcile';"),
            ("py", "from tributary.reconcile import Input"),
            ("py", "from tributary import metacontroller"),
        ] {
            let [aggregator, reconciler] =
                ["aggregate", "reconcile"].map(|name| format!("{name}.{extension}"));
            assert_eq!(world(&reconciler, &[]), "controller");
            assert_eq!(world(&aggregator, &[(&reconciler, "")]), "aggregator");
            assert_eq!(world(&aggregator, &[(&reconciler, import)]), "project", "{import}");
        }
        assert_eq!(world("aggregate.go", &[("reconcile.py", "")]), "aggregator");
    }
}
