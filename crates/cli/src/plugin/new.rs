//! `tributary plugin new`: a working project, from a template.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tributary_project::{Kind, Language};

use crate::console::say;
use crate::error::BadInput;

const EXAMPLES: &str = "\
Examples:
  tributary plugin new running-pods --lang python
  tributary plugin new restarts --lang go --kind transform
  tributary plugin new webapp --lang ts --kind reconcile";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The project's folder, which also names the plugin. No file in it is overwritten
    dir: PathBuf,
    /// The language to write it in
    #[arg(long, value_parser = one_of(&Language::ALL, Language::name))]
    lang: Language,
    /// Whether it computes a parent's status, rewrites objects before they are cached, or computes a
    /// parent's children
    #[arg(long, value_parser = one_of(&Kind::ALL, Kind::name), default_value = "aggregate")]
    kind: Kind,
}

pub(crate) fn run(Args { dir, lang, kind }: Args) -> anyhow::Result<()> {
    tributary_project::create(&dir, lang, kind).map_err(|error| BadInput(error.to_string()))?;
    say!(
        "Created {}. The plugin is in {}. Next, in that folder:\n\n  {}\n  \
         tributary plugin build .\n  tributary plugin test .",
        dir.display(),
        lang.source(kind),
        lang.setup(),
    );
    Ok(())
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |given: String| all.iter().copied().find(|&value| name(value) == given);
    PossibleValuesParser::new(all.iter().map(|&value| name(value)))
        .try_map(move |given| find(given).ok_or("it is not a possible value"))
}
