//! Runs the example hooks of a Metacontroller checkout as plugins, on a real API server.
//!
//! [`example`] reads the checkout, and [`hooks`] builds the plugins. [`translate`] derives a
//! Controller from each CompositeController, and [`trial`] runs it. [`expected`] judges the result
//! by calling the same hook natively, with a request that it builds without the SDKs' adapters.

mod example;
mod expected;
mod hooks;
mod translate;
mod trial;

use std::path::Path;

use anyhow::{Result, ensure};

use self::hooks::Hooks;
use self::trial::Cluster;

pub(super) const FOLDER: &str = "examples";

/// Prints each example's outcome. It fails if one that could be tried does not converge.
pub(super) fn report(binary: &Path, folder: &Path, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
    let mut examples = example::all(folder)?;
    examples.retain(|example| is_chosen(&example.name));
    ensure!(!examples.is_empty(), "there is no example to run");
    let hooks = Hooks::build(binary, &examples)?;
    let cluster = Cluster::start(binary, &hooks)?;

    let (mut converged, mut missed) = (0, 0);
    for example in &examples {
        let name = &example.name;
        match &example.hook {
            Err(cause) => println!("CANNOT {name}: {cause}"),
            Ok(hook) => match cluster.run(example, &hooks.of(hook)) {
                Ok(summary) => {
                    converged += 1;
                    println!("OK     {name}: {summary}");
                }
                Err(cause) => {
                    missed += 1;
                    println!("MISS   {name}: {cause:#}");
                }
            },
        }
    }
    println!("Metacontroller's examples: {converged} of {} converge", examples.len());
    ensure!(missed == 0, "{missed} of the {} that were tried missed", converged + missed);
    Ok(())
}
