//! How large the cluster of `rollups` is.

use std::fmt;

use clap::Args;
use clap::builder::RangedU64ValueParser;

/// Every number must fit the six digits that a name has for it.
fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..1_000_000)
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "The size of `rollups`")]
pub(in crate::bench) struct Size {
    /// How many Rollups there are.
    #[arg(long, default_value = "1000", value_parser = count())]
    pub(super) rollups: usize,
    /// How many namespaces they are spread over.
    #[arg(long, default_value = "200", value_parser = count())]
    pub(super) namespaces: usize,
    /// How many objects they select in all.
    #[arg(long, default_value = "20000", value_parser = count())]
    pub(super) objects: usize,
    /// How many kinds the objects have. The first ten are Kubernetes' own.
    #[arg(long, default_value = "40", value_parser = count())]
    pub(super) kinds: usize,
    /// How many CRDs are installed besides Tributary's.
    #[arg(long, default_value = "150", value_parser = count())]
    pub(super) crds: usize,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { rollups, namespaces, objects, kinds, crds } = self;
        write!(
            f,
            "{rollups} Rollups in {namespaces} namespaces over {objects} objects of {kinds} kinds, \
             with {crds} CRDs"
        )
    }
}
