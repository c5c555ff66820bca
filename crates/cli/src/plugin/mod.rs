//! `tributary plugin`: a plugin's life, from a new project to a registry.

mod inspect;
mod list;
mod test;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a folder's test cases through the engine and the sandbox
    Test(test::Args),
    /// Show a component's exports, imports, contract version, size and digest
    Inspect(inspect::Args),
    /// List the built-in plugins
    List(list::Args),
}

pub(crate) fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Test(args) => test::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::List(args) => list::run(args),
    }
}
