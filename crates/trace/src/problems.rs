//! Damage that was survived, counted by name.

use std::collections::BTreeMap;
use std::fmt;

/// Enough to list the ranks that a job lost, and a bound on memory for a trace that is all damage.
const PLACES_KEPT: usize = 1000;
const PLACES_SHOWN: usize = 5;

/// A kind of damage. The code that can meet it declares it as a constant, with [`minor`](Self::minor)
/// or [`grave`](Self::grave). A harmless habit of a writer is a [`note`](Self::note).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProblemKind {
    /// A stable name in snake case, for scripts.
    pub name: &'static str,
    /// What happened and what it does to the figures, as a sentence without a full stop.
    pub meaning: &'static str,
    /// What the user can do about it, in the same form. It may be empty.
    pub remedy: &'static str,
    /// Whether events or whole ranks are lost or wrong, so that a verdict on the run may be too.
    pub is_grave: bool,
    /// Whether it is no damage at all, but what a healthy writer does.
    pub is_note: bool,
}

impl ProblemKind {
    /// Damage that leaves a verdict on the run standing.
    pub const fn minor(name: &'static str, meaning: &'static str, remedy: &'static str) -> Self {
        Self { name, meaning, remedy, is_grave: false, is_note: false }
    }

    /// Damage that weakens a verdict on the run.
    pub const fn grave(name: &'static str, meaning: &'static str, remedy: &'static str) -> Self {
        Self { name, meaning, remedy, is_grave: true, is_note: false }
    }

    /// What a healthy writer does, and a reader of the figures may like to know.
    pub const fn note(name: &'static str, meaning: &'static str) -> Self {
        Self { name, meaning, remedy: "", is_grave: false, is_note: true }
    }
}

/// All cases of one kind of damage. It displays as its meaning and its first places.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// What kind it is.
    pub kind: ProblemKind,
    /// How often it was met.
    pub count: u64,
    /// Where it was met, for the first cases: a file and position, or a location and time.
    pub places: Vec<String>,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.places[..self.places.len().min(PLACES_SHOWN)];
        write!(f, "{}: {}", self.kind.meaning, shown.join("; "))?;
        match self.count.saturating_sub(shown.len() as u64) {
            0 => Ok(()),
            more => write!(f, "; and {more} more"),
        }
    }
}

/// Problems and notes, gathered by kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problems(BTreeMap<(&'static str, bool), Problem>);

impl Problems {
    /// Counts one case. `place` is called only if its text will be kept.
    pub fn add(&mut self, kind: ProblemKind, place: impl FnOnce() -> String) {
        let problem = self.entry(kind);
        problem.count += 1;
        if problem.places.len() < PLACES_KEPT {
            problem.places.push(place());
        }
    }

    /// Counts several cases, with the places of the first ones.
    pub fn add_many(&mut self, kind: ProblemKind, count: u64, places: impl IntoIterator<Item = String>) {
        let problem = self.entry(kind);
        problem.count = problem.count.saturating_add(count);
        let room = PLACES_KEPT - problem.places.len();
        problem.places.extend(places.into_iter().take(room));
    }

    /// Adds the cases of `later` after these.
    pub fn append(&mut self, later: Self) {
        for later in later.0.into_values() {
            self.add_many(later.kind, later.count, later.places);
        }
    }

    /// The problems, in the order of their names. Notes are not among them.
    pub fn iter(&self) -> impl Iterator<Item = &Problem> {
        self.0.values().filter(|problem| !problem.kind.is_note)
    }

    /// The notes, in the order of their names.
    pub fn notes(&self) -> impl Iterator<Item = &Problem> {
        self.0.values().filter(|problem| problem.kind.is_note)
    }

    /// Whether nothing was wrong. There may be notes.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    fn entry(&mut self, kind: ProblemKind) -> &mut Problem {
        self.0.entry((kind.name, kind.is_note)).or_insert(Problem { kind, count: 0, places: Vec::new() })
    }
}
