//! The first bad tensor of a run, and whether its operator is to blame.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::SourceLine;
use crate::run::{Class, Feed, Operator, Step};

/// Which tensor of a run something is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The dump's folder, if the path that was opened is above it. Otherwise empty.
    pub folder: Arc<str>,
    /// The rank, in a dump that has them.
    pub rank: Option<u32>,
    /// The iteration or step, in a dump that has them.
    pub iteration: Option<u64>,
    /// The operator's full name, or the name of a tensor that has no operator.
    pub op: Arc<str>,
    /// Which of the operator's tensors, as in `input.0`. Empty if there is no operator.
    pub tensor: Arc<str>,
    /// The line that called the operator.
    pub source: Option<Arc<SourceLine>>,
}

/// The tensor's name within its step.
impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = |part: &str, separator| if part.is_empty() { "" } else { separator };
        let Self { folder, op, tensor, .. } = self;
        write!(formatter, "{folder}{}{op}{}{tensor}", separator(folder, "/"), separator(tensor, ":"))
    }
}

/// The first tensor with some fault.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// Its position in [`Diff::rows`](crate::Diff::rows) or [`Survey::tensors`](crate::Survey::tensors).
    pub row: usize,
    /// Which tensor it is.
    pub place: Place,
    /// Whether its operator is to blame.
    pub origin: Origin,
    /// The operator or parameter that an inherited fault came from, if that is known.
    pub from: Option<Producer>,
    /// What feeds the same input in the base run, if that is a different operator.
    pub base_from: Option<Producer>,
    /// The row in which the fault shows, where that is a later one. For an Inf it is the first NaN, if the Inf
    /// leads to it. For a difference made by an operator that the base lacks, it is the first with a partner.
    pub leads_to: Option<usize>,
}

/// How a fault came to be in a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// The operator made it from inputs without that fault.
    Made,
    /// It is in a constant or scalar that the call gives the operator.
    Argument,
    /// It was in an input already, or came from another rank.
    Inherited,
    /// The dump has too little to tell.
    Unknown,
}

impl Origin {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Made => "made",
            Self::Argument => "argument",
            Self::Inherited => "inherited",
            Self::Unknown => "unknown",
        }
    }
}

/// An operator or parameter whose output another operator takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Producer {
    /// Its full name.
    pub op: Arc<str>,
    /// The line that called it.
    pub source: Option<Arc<SourceLine>>,
}

impl From<&Operator> for Producer {
    fn from(operator: &Operator) -> Self {
        Self { op: Arc::clone(&operator.name), source: operator.source.clone() }
    }
}

/// Where a row of a result is in its run. Rows are sorted by step and operator.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) step: usize,
    pub(crate) operator: usize,
    /// `None` for an output.
    pub(crate) feed: Option<Feed>,
}

/// Searches the rows of a result.
pub(crate) struct Search<'a> {
    pub(crate) steps: &'a [Step],
    pub(crate) positions: &'a [Position],
    pub(crate) place: &'a dyn Fn(usize) -> &'a Place,
}

impl Search<'_> {
    /// The first row that `is_bad`. That gives `None` for a row that could not be judged.
    pub(crate) fn first(&self, is_bad: &dyn Fn(usize) -> Option<bool>) -> Option<Finding> {
        let is_found = |&row: &usize| is_bad(row) == Some(true);
        let step_of = |row: usize| &self.steps[self.positions[row].step];
        let mut next = (0..self.positions.len()).find(is_found);
        let first_step = step_of(next?);
        let mut candidates = Vec::new();
        while let Some(row) = next.filter(|&row| {
            (&step_of(row).folder, step_of(row).iteration) == (&first_step.folder, first_step.iteration)
        }) {
            candidates.push(self.explain(row, is_bad));
            let next_step =
                self.positions.partition_point(|position| position.step <= self.positions[row].step);
            next = (next_step..self.positions.len()).find(is_found);
        }
        // Ranks run side by side, and one can catch a fault from another at any position.
        candidates.into_iter().min_by_key(|finding| {
            let Position { step, operator, feed } = self.positions[finding.row];
            let maker = if let Some(Feed::Operator(producer)) = feed { producer } else { operator };
            let is_caught = matches!(feed, None | Some(Feed::Operator(_)))
                && self.steps[step].operators[maker].class == Class::Communication;
            (is_caught, operator)
        })
    }

    /// The rows of an operator.
    pub(crate) fn rows(&self, step: usize, operator: usize) -> Range<usize> {
        let start_of =
            |operator| self.positions.partition_point(|it| (it.step, it.operator) < (step, operator));
        start_of(operator)..start_of(operator + 1)
    }

    pub(crate) fn explain(&self, row: usize, is_bad: &dyn Fn(usize) -> Option<bool>) -> Finding {
        let Position { step, operator, feed } = self.positions[row];
        let operators = &self.steps[step].operators;
        let (origin, from) = match (feed, operators[operator].class) {
            (Some(Feed::Argument), _) => (Origin::Argument, None),
            (Some(Feed::Operator(producer)), _) => (Origin::Inherited, Some(producer)),
            (Some(Feed::Unknown), _) | (None, Class::Communication) => (Origin::Inherited, None),
            (None, Class::Call) => self.blame_output(step, operator, is_bad),
            (None, Class::Parameter | Class::GraphInput | Class::Named) => (Origin::Unknown, None),
        };
        Finding {
            row,
            place: (self.place)(row).clone(),
            origin,
            from: from.map(|at| (&operators[at]).into()),
            base_from: None,
            leads_to: None,
        }
    }

    /// No earlier row is bad, so this asks whether the operator's inputs were among them.
    fn blame_output(
        &self,
        step: usize,
        operator: usize,
        is_bad: &dyn Fn(usize) -> Option<bool>,
    ) -> (Origin, Option<usize>) {
        let verdicts = |operator: usize, wants_inputs: bool| -> Vec<Option<bool>> {
            let rows = self.rows(step, operator).map(|row| (self.positions[row], row));
            let wanted = rows.filter(|(position, _)| position.feed.is_some() == wants_inputs);
            // An argument that only one run dumps says nothing either way.
            let verdicts = wanted.map(|(position, row)| (position.feed, is_bad(row)));
            verdicts
                .filter(|&pair| pair != (Some(Feed::Argument), None))
                .map(|(_, verdict)| verdict)
                .collect()
        };
        let are_good = |verdicts: Vec<Option<bool>>| {
            !verdicts.is_empty() && verdicts.iter().all(|&verdict| verdict == Some(false))
        };
        let feeds = &self.steps[step].operators[operator].feeds;
        let is_fed_well = |feed: &Feed| match *feed {
            Feed::Operator(producer) => are_good(verdicts(producer, false)),
            other => other == Feed::Argument,
        };
        if are_good(verdicts(operator, true)) || !feeds.is_empty() && feeds.iter().all(is_fed_well) {
            return (Origin::Made, None);
        }
        // Parameters are dumped last. The graph's inputs cannot have changed by then, but weights have.
        let is_bad_input = |&producer: &usize| {
            self.steps[step].operators[producer].class == Class::GraphInput
                && verdicts(producer, false).contains(&Some(true))
        };
        let mut producers = feeds
            .iter()
            .filter_map(|feed| if let Feed::Operator(producer) = *feed { Some(producer) } else { None });
        match producers.find(is_bad_input) {
            None => (Origin::Unknown, None),
            from => (Origin::Inherited, from),
        }
    }
}
