//! Tells the stack frames of a plugin's own code from those of its language's runtime and SDK.

/// The WebAssembly backtrace has as many.
const MAX_FRAMES: usize = 32;

/// A function that starts with one of these belongs to a runtime, an SDK or generated bindings.
const RUNTIME_FUNCTIONS: &[&str] = &[
    // Any language. The first is what a function with no name is called.
    "function ",
    "__",
    "tributary:plugin/",
    "tributary_plugin_aggregate_1",
    "tributary_plugin_pieces_1",
    "tributary_plugin_transform_1",
    "wasi_snapshot_preview1",
    // Rust
    "alloc::",
    "core::",
    "std::",
    "rust_panic",
    "tributary_sdk::",
    // Go
    "runtime.",
    "tributary.dev",
    "wasm_pc_f_loop",
    // C
    "exports_tributary_plugin_",
    "wire_check",
];

/// With one of these on the stack, every frame is an interpreter's.
const INTERPRETER_FUNCTIONS: &[&str] =
    &["_Py", "pyo3::", "componentize_py", "js::", "JS::", "JS_", "mozalloc_", "rquickjs"];

/// A frame of the plugin's own code, from a stack trace that its runtime printed.
#[derive(Clone)]
pub(crate) struct SourceFrame {
    pub(crate) function: String,
    /// The file, relative to the project, and the line, such as `aggregate.py:12`.
    pub(crate) place: String,
}

/// Returns the functions of a WebAssembly backtrace that the plugin's author wrote or chose.
pub(crate) fn own_functions(backtrace: &[String]) -> Vec<String> {
    let starts_with_any = |name: &str, prefixes: &[&str]| {
        // Rust names a trait's method `<Type as Trait>::method`.
        prefixes.iter().any(|prefix| name.trim_start_matches('<').starts_with(prefix))
    };
    if backtrace.iter().any(|name| starts_with_any(name, INTERPRETER_FUNCTIONS)) {
        return Vec::new();
    }
    let is_own = |name: &&String| *name != "abort" && !starts_with_any(name, RUNTIME_FUNCTIONS);
    backtrace.iter().filter(is_own).cloned().collect()
}

/// Reads the indented lines of a Python traceback. The innermost frame comes first in the result.
pub(crate) fn python(lines: &[&str]) -> Vec<SourceFrame> {
    let mut frames: Vec<Option<SourceFrame>> = Vec::new();
    for line in lines.iter().map(|line| line.trim()) {
        if let Some(rest) = line.strip_prefix("[Previous line repeated ") {
            let times: usize = rest.split(' ').next().and_then(|n| n.parse().ok()).unwrap_or(0);
            let repeated = frames.last().cloned().flatten();
            frames.extend(std::iter::repeat_n(repeated, times.min(MAX_FRAMES)));
        } else if let Some(rest) = line.strip_prefix("File \"") {
            frames.push(python_frame(rest));
        }
    }
    frames.into_iter().rev().flatten().take(MAX_FRAMES).collect()
}

fn python_frame(text: &str) -> Option<SourceFrame> {
    let (path, rest) = text.split_once("\", line ")?;
    let (line, function) = rest.split_once(", in ")?;
    // componentize-py numbers the folders on its path. The SDK removes the project's number, but a
    // component from an earlier release, or one without the SDK, prints it.
    let file = path.strip_prefix("/0/").or_else(|| path.strip_prefix("/1/")).unwrap_or(path);
    let is_own = !file.starts_with(['/', '.', '<']) && !file.starts_with("tributary/");
    is_own.then(|| SourceFrame { function: function.to_owned(), place: format!("{file}:{line}") })
}

/// Reads the stack of a goroutine, in which each call is followed by its indented position.
pub(crate) fn go(lines: &[&str]) -> Vec<SourceFrame> {
    let calls = lines.windows(2).filter_map(|pair| {
        let position = pair[1].strip_prefix('\t')?;
        let place = position.rsplit_once(" +0x").map_or(position, |(place, _)| place);
        Some((pair[0].rsplit_once('(')?.0, place))
    });
    // The files of package main are in the project's folder.
    let mut in_main = calls.clone().filter(|(function, _)| function.starts_with("main."));
    let Some((project, _)) = in_main.find_map(|(_, place)| place.rsplit_once('/')) else {
        return Vec::new();
    };
    let own = calls.filter_map(|(function, place)| {
        let place = place.strip_prefix(project)?.strip_prefix('/')?.to_owned();
        Some(SourceFrame { function: function.to_owned(), place })
    });
    own.take(MAX_FRAMES).collect()
}

/// Reads the frames that follow the heading in the report of the JavaScript SDK's `guard.ts`.
pub(crate) fn javascript(report: &[&str]) -> Vec<SourceFrame> {
    let frames = report.iter().skip(1).map_while(|line| {
        let (function, place) = line.strip_prefix("- ")?.strip_suffix(')')?.split_once(" (")?;
        Some(SourceFrame { function: function.to_owned(), place: place.to_owned() })
    });
    frames.take(MAX_FRAMES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(frames: Vec<SourceFrame>) -> Vec<String> {
        frames.into_iter().map(|frame| frame.place).collect()
    }

    #[test]
    fn the_numbered_folders_of_an_earlier_python_component_are_removed() {
        let traceback = [
            r#"  File "/0/tributary/_wire.py", line 32, in enter"#,
            r#"  File "/1/aggregate.py", line 12, in aggregate"#,
            r#"  File "/1/lib/sizes.py", line 3, in total"#,
            "  [Previous line repeated 1 more time]",
            r#"  File "/2/yaml/__init__.py", line 81, in load"#,
        ];
        let expected = ["lib/sizes.py:3", "lib/sizes.py:3", "aggregate.py:12"];
        assert_eq!(places(python(&traceback)), expected);
    }

    #[test]
    fn a_go_projects_own_packages_are_kept_and_its_dependencies_are_not() {
        let stack = "goroutine 1 [running]:\n\
            strings.Repeat(...)\n\tstrings/strings.go:624 +0x1\n\
            example.com/pods/sizes.Total(...)\n\texample.com/pods/sizes/total.go:7\n\
            main.(*config).Aggregate(0x1)\n\texample.com/pods/aggregate.go:30 +0x1f\n\
            main.wrapper()\n\t<autogenerated>:1 +0x1";
        let lines: Vec<_> = stack.lines().collect();
        assert_eq!(places(go(&lines)), ["sizes/total.go:7", "aggregate.go:30"]);
    }
}
