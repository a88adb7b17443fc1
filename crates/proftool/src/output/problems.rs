//! The problems that come with every result.

use proftool_trace::Problems;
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

pub(crate) fn to_json(problems: &Problems) -> Vec<ProblemJson<'_>> {
    let entries = problems.iter().map(|problem| ProblemJson {
        kind: problem.kind.name,
        count: problem.count,
        text: problem.to_string(),
        remedy: Some(problem.kind.remedy),
        is_grave: Some(problem.kind.is_grave),
        places: Some(&problem.places),
    });
    entries.collect()
}

/// One warning for each kind of problem.
pub(crate) fn warnings(problems: &Problems) -> Vec<String> {
    problems.iter().map(|problem| format!("{} ({}): {problem}", problem.kind.name, problem.count)).collect()
}

/// Adds the problems of one of several runs, with its name before each place.
pub(crate) fn add_of_run(all: &mut Problems, run: &str, problems: &Problems) {
    for problem in problems.iter() {
        all.add_many(
            problem.kind,
            problem.count,
            problem.places.iter().map(|place| format!("{run}: {place}")),
        );
    }
}
