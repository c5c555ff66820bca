//! Builds JavaScript and TypeScript projects, for the engine that their `package.json` names.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use crate::sdk::WIT;
use crate::tool::Tool;
use crate::{Error, Kind, Language, Project};

/// The JavaScript engine that goes into a component.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    QuickJs,
    StarlingMonkey,
}

/// A project's `package.json`.
struct Package(Value);

impl Package {
    fn read(project: &Project) -> Result<Self, Error> {
        let path = project.dir.join("package.json");
        let text = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self(Value::Null)),
            text => text.map_err(Error::io("read", &path))?,
        };
        let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        parsed.map(Self).map_err(io::Error::from).map_err(Error::io("read", &path))
    }

    /// A project that names no engine is from a release that had only StarlingMonkey.
    fn engine(&self) -> Result<Engine, Error> {
        match &self.0["tributary"]["engine"] {
            Value::Null => Ok(Engine::StarlingMonkey),
            name if name == "starlingmonkey" => Ok(Engine::StarlingMonkey),
            name if name == "quickjs" => Ok(Engine::QuickJs),
            name => Err(Error::UnknownEngine(name.to_string())),
        }
    }

    fn depends_on(&self, package: &str) -> bool {
        ["devDependencies", "dependencies"].iter().any(|list| self.0[list].get(package).is_some())
    }
}

/// Returns the module that the bundle starts from. It imports and exports what the world does.
pub(crate) fn entry_point(project: &Project) -> Result<String, Error> {
    let mut lines = Vec::new();
    if Package::read(project)?.engine()? == Engine::QuickJs {
        lines.push(r#"import "./quickjs/globals.ts";"#.to_owned());
    }
    let mut services = vec![("write", "log")];
    if project.can_read() {
        services.extend([("read", "cache"), ("query", "prometheus")]);
    }
    for (function, interface) in &services {
        lines
            .push(format!(r#"import {{ {function} }} from "tributary:plugin/{interface}@1.1.0";"#));
    }
    let functions: Vec<_> = services.iter().map(|(function, _)| *function).collect();
    lines.push(r#"import * as sdk from "./exports.ts";"#.to_owned());
    lines.push(r#"import { guard } from "./guard.ts";"#.to_owned());
    lines.push(format!("const services = {{ {} }};", functions.join(", ")));

    for kind in Kind::ALL.into_iter().filter(|&kind| project.exports(kind)) {
        let (file, name) = (project.language.source(kind), kind.name());
        let export = |name: &str, source: &str| {
            format!(
                r#"export const {name} = guard(sdk.{name}Export({source}), "{file}", services);"#
            )
        };
        lines.push(format!(r#"import * as {name}Source from "../{file}";"#));
        lines.push(export(name, &format!("{name}Source")));
        if kind == Kind::Aggregate && project.exports_pieces {
            lines.push(export("pieces", "aggregateSource.pieces"));
        }
    }
    Ok(lines.join("\n") + "\n")
}

/// Writes the component to `out`, and other files beside it.
pub(crate) fn build(project: &Project, out: &Path) -> Result<(), Error> {
    let package = Package::read(project)?;
    if project.language == Language::TypeScript {
        // The bundler removes types without checking them.
        let mut tsc = Tool::find(project, &["tsc"])?;
        tsc.command.args(["--project", ".", "--noEmit"]);
        tsc.run()?;
    }
    let places = out.with_file_name("places.txt");
    match package.engine()? {
        Engine::QuickJs => {
            let install = "npm install --save-dev componentize-qjs@~0.5.0 rolldown@^1.6.0";
            let mut rolldown = find(project, &package, "rolldown", install)?;
            let mut qjs = find(project, &package, "componentize-qjs", install)?;
            // The SDK looks for this name in stack traces. jco gives its bundle the same one.
            let bundle = out.with_file_name("main.js");
            rolldown.command.args(["--config", ".tributary/quickjs/rolldown.config.mjs"]);
            rolldown.command.arg("--file").arg(&bundle);
            run(rolldown, &places)?;
            qjs.command.args(["--wit", WIT, "--world", project.world(), "--js"]).arg(&bundle);
            // The sandbox does not link the asynchronous ABI. The smaller engine compiles faster.
            qjs.command.args(["--sync", "--opt-size", "--output"]).arg(out);
            run(qjs, &places)
        }
        Engine::StarlingMonkey => {
            let install = "npm install --save-dev @bytecodealliance/jco@~1.42.0";
            let mut jco = find(project, &package, "@bytecodealliance/jco", install)?;
            jco.command.args(["componentize", ".tributary/main.ts"]);
            jco.command.args(["--wit", WIT, "--world-name", project.world()]);
            jco.command.args(["--bundle-config", ".tributary/rolldown.config.mjs"]);
            // Either feature would import wasi:http, which the sandbox does not link.
            jco.command.args(["--disable", "http", "fetch-event", "--out"]).arg(out);
            run(jco, &places)
        }
    }
}

/// Finds an npm package's program. After a change of engine, the project may not list the package.
fn find(
    project: &Project,
    package: &Package,
    dependency: &'static str,
    install: &'static str,
) -> Result<Tool, Error> {
    let what = dependency.rsplit('/').next().unwrap_or(dependency);
    match Tool::find(project, &[what]) {
        Err(_) if !package.depends_on(dependency) => Err(Error::Missing { what, install }),
        found => found,
    }
}

/// Runs a tool, and shows its standard error without the tool's own stack frames. Its standard
/// output only names temporary files. The bundler writes the place of each of its lines to `places`.
fn run(mut tool: Tool, places: &Path) -> Result<(), Error> {
    tool.command.env("TRIBUTARY_PLACES", places);
    let (result, stderr) = tool.capture_stderr()?;
    tracing::debug!(target: "plugin", "the tool printed:\n{stderr}");
    let places = fs::read_to_string(places).unwrap_or_default();
    if let (Err(_), Some(exception)) = (&result, top_level_exception(&stderr, &places)) {
        let note = "the code at the top of a file runs during the build";
        return Err(Error::Source(format!("{exception} ({note})")));
    }
    let is_noise = |line: &str| {
        let is_tool_frame = line.contains("    at ") && !line.contains("main.js:");
        is_tool_frame || line.trim().is_empty() || line.contains("Build failed with ")
    };
    for line in stderr.lines().filter(|line| !is_noise(line)) {
        // A closed standard error is no reason to fail the build.
        let _ = writeln!(io::stderr(), "{line}");
    }
    result
}

/// Describes an exception that the engine reported while it ran the top level of the bundle.
fn top_level_exception(stderr: &str, places: &str) -> Option<String> {
    let from_quickjs = || stderr.split_once("JavaScript module evaluation: ");
    let from_starlingmonkey = || stderr.split_once("top-level script\n")?.1.split_once(' ');
    let message = from_quickjs().or_else(from_starlingmonkey)?.1.lines().next()?;
    let place = stderr.split("main.js:").skip(1).find_map(|position| {
        let line: usize = position.split(':').next()?.parse().ok()?;
        places.lines().nth(line.checked_sub(1)?).filter(|place| !place.is_empty())
    });
    Some(place.map_or_else(|| message.to_owned(), |place| format!("{place}: {message}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An end-to-end test covers QuickJS. A failed build by jco takes too long for one.
    #[test]
    fn starlingmonkeys_exception_is_placed_at_the_first_frame_outside_the_sdk() {
        let stderr = "Error: Failed to initialize component (wizer):\n\
            Exception while evaluating top-level script\n\
            main.js:1:2 Error: no budget\n\
            Stack:\n  parse@main.js:1:2\n  @main.js:3:1\n";
        let exception = top_level_exception(stderr, "\naggregate.ts:4\naggregate.ts:9");
        assert_eq!(exception.unwrap(), "aggregate.ts:9: Error: no budget");
    }
}
