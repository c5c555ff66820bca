//! `tributary plugin`: the commands that create, build, test and publish a plugin.

mod build;
mod file;
mod inspect;
mod last_build;
mod list;
mod manifest;
mod new;
mod precompile;
mod pull;
mod push;
mod ship;
mod test;
mod watch;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a plugin from a template
    New(new::Args),
    /// Build a plugin's folder into its plugin.wasm
    Build(build::Args),
    /// Run a folder's test cases through the reconciler and the sandbox
    Test(test::Args),
    /// Build and test a plugin's folder whenever a file is saved
    Watch(watch::Args),
    /// Show a component's exports, imports, contract version, size and digest
    Inspect(inspect::Args),
    /// List the built-in plugins
    List,
    /// Upload a plugin to an OCI registry
    Push(push::Args),
    /// Download a plugin from an OCI registry
    Pull(pull::Args),
    /// Print the Plugin to apply, for an image or for a component in a ConfigMap
    Manifest(manifest::Args),
    /// Compile the built-in plugins to native code, for an image of the operator
    Precompile(precompile::Args),
}

pub(crate) fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::New(args) => new::run(args),
        Command::Build(args) => build::run(args),
        Command::Test(args) => test::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::List => list::run(),
        Command::Push(args) => push::run(args),
        Command::Pull(args) => pull::run(args),
        Command::Manifest(args) => manifest::run(args),
        Command::Precompile(args) => precompile::run(args),
    }
}
