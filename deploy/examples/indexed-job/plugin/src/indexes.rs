//! The state of each index of a job, and its record in the status as ranges such as `0-2,5`.

use tributary_sdk::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    /// It has no Pod, and has not finished.
    Waiting,
    Active,
    Succeeded,
    Failed,
}

pub(crate) struct Indexes(Vec<State>);

impl Indexes {
    pub(crate) fn new(completions: u16) -> Self {
        Self(vec![State::Waiting; completions.into()])
    }

    /// Reads what [`Self::ranges`] wrote. Anything else is an error, because ignoring it would run
    /// finished indexes again.
    pub(crate) fn restore(&mut self, state: State, ranges: &str) -> Result<()> {
        for range in ranges.split_terminator(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let bounds = first.parse::<usize>().ok().zip(last.parse().ok());
            let states = bounds.and_then(|(first, last)| self.0.get_mut(first..=last));
            let invalid = || format!("the status has {range:?}, which is not a range of indexes");
            states.filter(|states| !states.is_empty()).ok_or_else(invalid)?.fill(state);
        }
        Ok(())
    }

    /// Takes the phase of an index's Pod, unless the index has finished before. Returns its state,
    /// or `None` if the job has no such index.
    pub(crate) fn observe(&mut self, index: usize, phase: &str) -> Option<State> {
        let state = self.0.get_mut(index)?;
        if *state == State::Waiting {
            *state = match phase {
                "Succeeded" => State::Succeeded,
                "Failed" => State::Failed,
                _ => State::Active,
            };
        }
        Some(*state)
    }

    pub(crate) fn with(&self, state: State) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&index| self.0[index] == state)
    }

    pub(crate) fn count(&self, state: State) -> usize {
        self.with(state).count()
    }

    pub(crate) fn ranges(&self, state: State) -> String {
        let indexes: Vec<_> = self.with(state).collect();
        let runs = indexes.chunk_by(|index, next| index + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        runs.collect::<Vec<_>>().join(",")
    }
}
