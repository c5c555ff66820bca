//! Computes a large parent in pieces, so that a change costs the same however many children it has.
//!
//! The [`plan`] says whether an aggregator can work this way. For each large parent, a [`tree`] holds
//! the children and the partial results over them. The [`tracker`] follows the stores' logs of changes
//! to keep the tree's children up to date, and [`calls`] computes the partial results that it lacks.
//! A [`LargeParent`] joins these.

mod calls;
mod parent;
mod plan;
mod tracker;
mod tree;

pub(crate) use self::calls::PiecesError;
pub(crate) use self::parent::LargeParent;
pub use self::plan::PieceSizes;
pub(crate) use self::plan::PiecesPlan;

/// How a parent whose aggregator exports `pieces` was last computed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Method {
    /// In one call, because it has few children.
    Small,
    /// In one call, for this reason, however many children it has.
    Whole(String),
    /// In pieces.
    InPieces {
        /// How many children it has.
        children: usize,
        /// How many pieces they are in.
        pieces: usize,
    },
}
