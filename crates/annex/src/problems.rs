//! The problems that a conversion met, kept for those who read its output.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use proftool_trace::{ProblemKind, Problems};
use serde::{Deserialize, Serialize};

/// An export lacks something that a verdict needs.
pub const LOSSY_CONVERSION: ProblemKind = ProblemKind::grave(
    "lossy_conversion",
    "the conversion lost what ties ranks, threads or devices together, so waits and blame may be wrong",
    "analyse the original trace, or convert it with this version to a Parquet dataset, which keeps everything",
);

/// An export has only some ranks of its input.
pub const RANKS_LEFT_OUT: ProblemKind = ProblemKind::grave(
    "ranks_left_out",
    "ranks were left out in converting, so a rank that holds the others up may be among them",
    "convert all ranks, and select ranks only when analysing",
);

/// A copy of an OTF2 archive has only what could be read.
pub const DAMAGED_INPUT: ProblemKind = ProblemKind::grave(
    "damaged_input",
    "parts of the input are missing or cannot be read, and are not in the copy",
    "run `proftool check` on the input",
);

/// One kind of damage in the input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredProblem {
    /// Its name.
    pub kind: String,
    /// What it does to the figures.
    pub meaning: String,
    /// What the user can do about it.
    pub remedy: String,
    /// Whether it weakens a verdict on the run.
    pub is_grave: bool,
    /// How often it was met.
    pub count: u64,
    /// Where, for the first cases.
    pub places: Vec<String>,
}

impl StoredProblem {
    /// The stored form of each of `problems`.
    pub fn all(problems: &Problems) -> Vec<Self> {
        let entries = problems.iter().map(|problem| Self {
            kind: problem.kind.name.into(),
            meaning: problem.kind.meaning.into(),
            remedy: problem.kind.remedy.into(),
            is_grave: problem.kind.is_grave,
            count: problem.count,
            places: problem.places.clone(),
        });
        entries.collect()
    }

    /// The reverse of [`all`](Self::all).
    pub fn restore(stored: &[Self]) -> Problems {
        let mut problems = Problems::default();
        for problem in stored {
            let make = if problem.is_grave { ProblemKind::grave } else { ProblemKind::minor };
            let kind = make(keep(&problem.kind), keep(&problem.meaning), keep(&problem.remedy));
            problems.add_many(kind, problem.count, problem.places.iter().cloned());
        }
        problems
    }
}

/// The texts of a kind of problem live as long as the program, so each is kept once.
fn keep(text: &str) -> &'static str {
    static KEPT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let text = kept.get(text).copied().unwrap_or_else(|| String::leak(text.into()));
    kept.insert(text);
    text
}
