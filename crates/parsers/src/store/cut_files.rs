//! Says what a file that is cut off means for the run: whose data ends, and when.

use std::collections::BTreeSet;

use proftool_trace::Problems;

use super::layout::Lane;
use crate::problems::{DAMAGED_FILE, TRUNCATED_FILE};

const NO_EVENTS_AFTER: &str = "no events after";

/// The problems of one store, with the end of its data added to each place where a file breaks off. Adding
/// `shift_ns` to a time of its `lanes` counts it from the run's origin, which only the whole run knows.
pub(super) fn with_ends_of_data(problems: Problems, lanes: &[Lane], shift_ns: i64) -> Problems {
    let is_cut = |kind| [TRUNCATED_FILE, DAMAGED_FILE].contains(&kind);
    let last = lanes.iter().filter_map(|lane| lane.last).max();
    let Some(last) = last.filter(|_| problems.iter().any(|problem| is_cut(problem.kind))) else {
        return problems;
    };
    let ranks = BTreeSet::from_iter(lanes.iter().filter_map(|lane| lane.location.rank));
    let owner = match ranks.first() {
        Some(rank) if ranks.len() == 1 => format!("rank {rank}"),
        _ => "it".into(),
    };
    let seconds = last.saturating_add(shift_ns) as f64 / 1e9;
    let mut completed = Problems::default();
    for problem in problems.iter().chain(problems.notes()) {
        // An export repeats the places that were completed when it was written.
        let places = problem.places.iter().map(|place| match is_cut(problem.kind) {
            true if !place.contains(NO_EVENTS_AFTER) => {
                format!("{place}, so {owner} has {NO_EVENTS_AFTER} {seconds:.6} s")
            }
            _ => place.clone(),
        });
        completed.add_many(problem.kind, problem.count, places);
    }
    completed
}
