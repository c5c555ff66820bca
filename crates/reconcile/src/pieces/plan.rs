//! Whether an Aggregation can be computed in pieces, and what the pieces see of a parent.

use tributary_json::{Cursor, Extracted, Extractor, Pointer};

use crate::check::{Checks, PlanError};
use crate::plugin::ConfiguredPlugin;
use crate::rules::Rules;

/// What a piece sees of any parent. The generation is not among it, because each write of a status
/// raises that of a kind with no status subresource.
const IDENTITY: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

/// How a parent's children are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PieceSizes {
    /// A parent with up to this many children is computed whole.
    pub whole: usize,
    /// How many children a piece has on average.
    pub piece: u64,
    /// How many partial results a merge takes on average.
    pub merge: u64,
}

impl PieceSizes {
    /// Pieces of one child, merged about two at a time.
    pub const SMALLEST: Self = Self { whole: 0, piece: 1, merge: 2 };

    /// Sizes that between them find most faults of a plugin with only a few children: the smallest
    /// pieces, pieces of about two, and one piece with all the children.
    pub const FOR_TESTS: [Self; 3] = [
        Self::SMALLEST,
        Self { piece: 2, ..Self::SMALLEST },
        Self { piece: u64::MAX, ..Self::SMALLEST },
    ];
}

impl Default for PieceSizes {
    fn default() -> Self {
        Self { whole: 128, piece: 64, merge: 16 }
    }
}

pub(crate) struct PiecesPlan {
    pub(crate) sizes: PieceSizes,
    parent_fields: Extractor,
}

impl PiecesPlan {
    /// Calls the aggregator's `pieces.check`. The inner error says why parents must be computed whole.
    pub(crate) fn new(
        rules: &Rules,
        aggregator: &ConfiguredPlugin,
    ) -> Result<Result<Self, String>, PlanError> {
        if let Some(source) = rules.dynamic_sources.first() {
            return Ok(Err(format!("source {} does not name its kind", source.name)));
        }
        Ok(Checks::run_for_pieces(aggregator)?.and_then(|mut fields| {
            fields.extend(IDENTITY.iter().filter_map(|field| field.parse::<Pointer>().ok()));
            let parent_fields =
                Extractor::new(&fields, &[], &[]).map_err(|cause| cause.to_string())?;
            Ok(Self { sizes: PieceSizes::default(), parent_fields })
        }))
    }

    /// Cuts the parent that the aggregator sees down to what `summarize` reads.
    pub(super) fn narrow(&self, parent: &str) -> Result<String, String> {
        let mut extracted = Extracted::default();
        let read = self.parent_fields.read(&mut Cursor::new(parent.as_bytes()), &mut extracted);
        read.map_err(|cause| cause.to_string())?;
        String::from_utf8(extracted.shown).map_err(|cause| cause.to_string())
    }
}
