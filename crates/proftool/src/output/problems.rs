//! The problems that come with every result.

use proftool_trace::{Problem, Problems};
use serde::Serialize;

/// A problem of a trace, of tensors or of stacks. A field that its library does not have is left out.
#[derive(Default, Serialize)]
pub(crate) struct ProblemJson<'a> {
    kind: &'a str,
    count: u64,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    is_grave: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    places: Option<&'a [String]>,
}

impl From<&proftool_tensor::Problem> for ProblemJson<'_> {
    fn from(proftool_tensor::Problem { kind, text, .. }: &proftool_tensor::Problem) -> Self {
        Self {
            kind: kind.name(),
            count: 1,
            text: text.clone(),
            is_grave: Some(kind.is_grave()),
            ..Self::default()
        }
    }
}

impl From<&proftool_stack::Damage> for ProblemJson<'_> {
    fn from(damage: &proftool_stack::Damage) -> Self {
        Self { kind: damage.kind.name(), count: damage.count, text: damage.to_string(), ..Self::default() }
    }
}

impl<'a> From<&'a Problem> for ProblemJson<'a> {
    fn from(problem: &'a Problem) -> Self {
        Self {
            kind: problem.kind.name,
            count: problem.count,
            text: problem.to_string(),
            remedy: Some(problem.kind.remedy),
            is_grave: Some(problem.kind.is_grave),
            places: Some(&problem.places),
        }
    }
}

/// The two fields that end every result. Hold it with `#[serde(flatten)]`.
#[derive(Serialize)]
pub(crate) struct ProblemsAndNotes<'a> {
    problems: Vec<ProblemJson<'a>>,
    notes: Vec<ProblemJson<'a>>,
}

impl<'a> ProblemsAndNotes<'a> {
    pub(crate) fn new(found: &'a Problems) -> Self {
        Self {
            problems: found.iter().map(Into::into).collect(),
            notes: found.notes().map(Into::into).collect(),
        }
    }
}

/// For tensors and stacks, whose writers have no habits to note.
impl<'a> FromIterator<ProblemJson<'a>> for ProblemsAndNotes<'a> {
    fn from_iter<I: IntoIterator<Item = ProblemJson<'a>>>(problems: I) -> Self {
        Self { problems: Vec::from_iter(problems), notes: Vec::new() }
    }
}

/// One warning for each kind of problem.
pub(crate) fn warnings(problems: &Problems) -> Vec<String> {
    problems.iter().map(|problem| format!("{} ({}): {problem}", problem.kind.name, problem.count)).collect()
}

/// Adds the problems and notes of one of several runs, with its name before each place.
pub(crate) fn add_of_run(all: &mut Problems, run: &str, problems: &Problems) {
    for problem in problems.iter().chain(problems.notes()) {
        all.add_many(
            problem.kind,
            problem.count,
            problem.places.iter().map(|place| format!("{run}: {place}")),
        );
    }
}
