//! The `pieces` export: an aggregator whose cost for a change does not grow with its children.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Aggregate, Input, Needs, Output, Result};

/// Computes what [`Aggregate::aggregate`] does in several calls.
///
/// The host cuts a large parent's children into consecutive pieces and keeps their partial results,
/// so a change to one child repeats only a few small calls. Wherever the cuts fall, the output must
/// be that of `aggregate`. The host calls that instead when there are few children, and when one of
/// these functions fails.
///
/// Export it with [`export_pieces!`](crate::export_pieces), beside the aggregator.
///
/// ```
/// use serde::{Deserialize, de::IgnoredAny};
/// use serde_json::json;
/// use tributary_sdk::{Aggregate, Input, Output, Pieces, Result, export_aggregate, export_pieces};
///
/// #[derive(Deserialize)]
/// struct Count {}
///
/// impl Pieces for Count {
///     type Partial = usize;
///
///     fn summarize(&self, piece: &Input) -> Result<usize> {
///         Ok(piece.children::<IgnoredAny>()?.len())
///     }
///
///     fn merge(&self, counts: Vec<usize>) -> Result<usize> {
///         Ok(counts.into_iter().sum())
///     }
///
///     fn finish(&self, _: &Input, count: usize) -> Result<Output> {
///         Output::status(&json!({"count": count}))
///     }
/// }
///
/// impl Aggregate for Count {
///     fn aggregate(&self, input: &Input) -> Result<Output> {
///         self.finish(input, self.summarize(input)?)
///     }
/// }
///
/// export_aggregate!(Count);
/// export_pieces!(Count);
/// ```
pub trait Pieces: Aggregate {
    /// What some children come to. It passes between calls as JSON, so it should stay small however
    /// many children it stands for.
    type Partial: Serialize + DeserializeOwned;

    /// Says which of the parent's fields [`summarize`](Self::summarize) reads, out of those that
    /// [`Aggregate::check`] asked for. When one of them changes, every piece is summarized again.
    /// Here, `/metadata/generation` is shown only if it is asked for.
    ///
    /// An error is no fault: it says why this configuration must be computed whole. The default
    /// accepts every configuration, and asks for [`Needs::identity`].
    fn check_pieces(&self) -> Result<Needs> {
        Ok(Needs::identity())
    }

    /// Reduces one piece to a partial result. The piece has only the groups that it has objects of,
    /// and their `missing` is empty. Its time is the Unix epoch, and no import but the log works.
    fn summarize(&self, piece: &Input) -> Result<Self::Partial>;

    /// Combines the partial results of two or more consecutive pieces, which come in order.
    fn merge(&self, partials: Vec<Self::Partial>) -> Result<Self::Partial>;

    /// Computes the output from the partial result of all the children. The input is that of
    /// [`Aggregate::aggregate`], except that its groups have no objects.
    fn finish(&self, input: &Input, partial: Self::Partial) -> Result<Output>;
}

pub(crate) fn summarize(plugin: &impl Pieces, piece: &Input) -> Result<String> {
    write(&plugin.summarize(piece)?)
}

pub(crate) fn merge(plugin: &impl Pieces, partials: &[String]) -> Result<String> {
    write(&plugin.merge(partials.iter().map(|text| read(text)).collect::<Result<_>>()?)?)
}

pub(crate) fn finish(plugin: &impl Pieces, input: &Input, partial: &str) -> Result<Output> {
    plugin.finish(input, read(partial)?)
}

fn write(partial: &impl Serialize) -> Result<String> {
    serde_json::to_string(partial)
        .map_err(|error| format!("the partial result cannot be written as JSON: {error}").into())
}

fn read<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| format!("the partial result cannot be read back: {error}").into())
}
