//! The problems that come with every result.

use proftool_trace::Problems;
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct ProblemJson<'a> {
    kind: &'a str,
    count: u64,
    text: String,
    remedy: &'a str,
    is_grave: bool,
    places: &'a [String],
}

pub(crate) fn to_json(problems: &Problems) -> Vec<ProblemJson<'_>> {
    let entries = problems.iter().map(|problem| ProblemJson {
        kind: problem.kind.name,
        count: problem.count,
        text: problem.to_string(),
        remedy: problem.kind.remedy,
        is_grave: problem.kind.is_grave,
        places: &problem.places,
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
