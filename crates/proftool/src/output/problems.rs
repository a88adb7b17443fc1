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

/// Writes one warning for each kind of problem to standard error.
pub(crate) fn warn(problems: &Problems) {
    for problem in problems.iter() {
        super::notify("warning", format_args!("{} ({}): {problem}", problem.kind.name, problem.count));
    }
}
