//! The form that every layout is read into.

use std::path::Path;
use std::sync::Arc;

use super::SourceLine;
use crate::read::dotted;
use crate::{Dtype, Error, Place, Summary, Tensor};

/// One iteration on one rank.
#[derive(Debug, Default)]
pub(crate) struct Step {
    /// The folder of the dump, if the path that was opened is above it.
    pub(crate) folder: Arc<str>,
    pub(crate) rank: Option<u32>,
    pub(crate) iteration: Option<u64>,
    /// Constants are numbered anew in each run, so they have no partners.
    pub(crate) is_constants: bool,
    /// Whether its tensors are a collection, as in a checkpoint, and not computed one from another.
    pub(crate) is_unordered: bool,
    pub(crate) operators: Vec<Operator>,
}

#[derive(Debug, Default)]
pub(crate) struct Operator {
    pub(crate) name: Arc<str>,
    /// With `kind`, what stays the same when operators are added or removed around it.
    pub(crate) scope: String,
    pub(crate) kind: String,
    pub(crate) class: Class,
    pub(crate) source: Option<Arc<SourceLine>>,
    /// What the graph says of each input, whether or not it was dumped. Empty if there is no graph.
    pub(crate) feeds: Vec<Feed>,
    /// Inputs, then outputs.
    pub(crate) slots: Vec<Slot>,
    /// Only a recording has them.
    pub(crate) values: Option<Box<Values>>,
}

/// What an operator took and gave. By these it can be recognised after a model has been edited.
#[derive(Debug, Default)]
pub(crate) struct Values {
    /// A hash of the statistics of its inputs.
    pub(crate) inputs: u64,
    /// The same for those that are parameters, if any are.
    pub(crate) weights: Option<u64>,
    /// Its first output.
    pub(crate) output: Option<Summary>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Call,
    /// A call whose outputs come from other ranks.
    Communication,
    /// A weight, or a parameter of which nothing more is known.
    Parameter,
    GraphInput,
    /// A tensor of which only the name is known.
    #[default]
    Named,
}

/// Where an input comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feed {
    /// A constant or scalar that the call itself gives.
    Argument,
    /// An operator of the same step.
    Operator(usize),
    Unknown,
}

#[derive(Debug)]
pub(crate) struct Slot {
    /// `input.0`, or empty for a named tensor.
    pub(crate) name: Arc<str>,
    /// `None` for an output.
    pub(crate) feed: Option<Feed>,
    pub(crate) value: Value,
}

#[derive(Debug)]
pub(crate) enum Value {
    /// A file that has not been opened yet.
    File(Arc<Path>),
    Tensor(Box<Tensor>),
    /// A number that was passed or returned as such.
    Scalar(Box<Tensor>),
    Recorded(Box<Summary>),
}

/// A value that is ready to be measured.
pub(crate) enum Opened<'a> {
    Tensor(Tensor),
    Recorded(&'a Summary),
}

impl Step {
    pub(super) fn order(&self) -> impl Ord {
        (&self.folder, self.is_constants, self.iteration, self.rank)
    }

    /// `member` is the field of a structured array in the slot's file, or empty.
    pub(crate) fn place(&self, operator: &Operator, tensor: &Arc<str>, member: &str) -> Place {
        Place {
            folder: Arc::clone(&self.folder),
            rank: self.rank,
            iteration: self.iteration,
            op: Arc::clone(&operator.name),
            tensor: if member.is_empty() { Arc::clone(tensor) } else { dotted(tensor, member).into() },
            source: operator.source.clone(),
        }
    }
}

impl Operator {
    /// Whether it is a whole module, which msprobe lists after the calls inside it.
    pub(crate) fn is_module(&self) -> bool {
        super::msprobe::is_module(&self.name)
    }
}

impl Class {
    /// The class of a call to an operator of this type.
    pub(super) fn of_call(kind: &str) -> Self {
        const PREFIXES: &[&str] = &[
            "Distributed.",
            "MintDistributed.",
            "AllReduce",
            "AllGather",
            "AlltoAll",
            "AllToAll",
            "ReduceScatter",
            "NeighborExchange",
        ];
        let is_communication =
            PREFIXES.iter().any(|prefix| kind.starts_with(prefix)) || matches!(kind, "Broadcast" | "Receive");
        if is_communication { Self::Communication } else { Self::Call }
    }
}

impl Value {
    /// A number, a truth value or a text that a call was given.
    pub(super) fn of_argument(json: &serde_json::Value, number: Option<f64>) -> Self {
        let (dtype, bytes) = match (json.as_bool(), json.as_i64(), number) {
            (Some(flag), ..) => (Dtype::Bool, vec![flag.into()]),
            (_, Some(whole), _) => (Dtype::Int64, whole.to_le_bytes().into()),
            (.., Some(number)) => (Dtype::Float64, number.to_le_bytes().into()),
            _ => {
                let text = json.as_str().map_or_else(|| json.to_string(), Into::into);
                return Self::Recorded(Summary { text: Some(text), ..Summary::default() }.into());
            }
        };
        Self::Scalar(Tensor::in_memory(dtype, Vec::new(), bytes).into())
    }

    /// What it holds, by the names inside its file. That is one unnamed tensor, except in a structured array.
    pub(crate) fn open(&self, hints: &[Dtype]) -> Vec<(String, Result<Opened<'_>, Error>)> {
        let only = match self {
            Self::File(path) => match crate::read::open(path, hints) {
                Ok(members) => {
                    let named = |member: Result<Tensor, Error>| match member {
                        Ok(tensor) => (tensor.member.clone(), Ok(Opened::Tensor(tensor))),
                        Err(error) => (error.member.clone().unwrap_or_default(), Err(error)),
                    };
                    return members.into_iter().map(named).collect();
                }
                Err(error) => Err(error),
            },
            Self::Tensor(tensor) | Self::Scalar(tensor) => Ok(Opened::Tensor(Tensor::clone(tensor))),
            Self::Recorded(summary) => Ok(Opened::Recorded(summary)),
        };
        vec![(String::new(), only)]
    }

    /// Whether it is a tensor rather than a number or text.
    pub(crate) fn is_tensor(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Recorded(summary) => summary.text.is_none(),
            _ => true,
        }
    }
}

impl Opened<'_> {
    pub(crate) fn summary(&self) -> Result<Summary, Error> {
        match self {
            Self::Tensor(tensor) => Ok(Summary::of(tensor, tensor.stats()?)),
            Self::Recorded(summary) => Ok(Summary::clone(summary)),
        }
    }
}
