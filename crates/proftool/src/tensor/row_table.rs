//! The table of compared tensors. Its columns follow what the dumps hold: elements, or statistics alone.

use std::io::{self, Write};

use proftool_tensor::{Metrics, Row, Verdict};

use super::words;
use crate::output::Cell;

pub(super) fn write(out: &mut dyn Write, rows: &[&Row]) -> io::Result<()> {
    let metric = |metric: fn(&Metrics) -> Option<f64>| {
        move |row: &&Row| {
            words::number_cell(
                row.metrics.as_ref().filter(|it| it.non_finite_mismatches == 0).and_then(metric),
            )
        }
    };
    let share = |share: fn(&Metrics) -> f64| {
        move |row: &&Row| {
            row.metrics
                .as_ref()
                .map(|metrics| Cell::text(format!("{:5.1}%", (1e3 * share(metrics)).floor() / 10.0)))
        }
    };
    let verdict = |row: &&Row| match row.verdict {
        Verdict::Different if row.has_new_nan() => "NaN",
        Verdict::Different if row.has_new_inf() => "Inf",
        verdict => verdict.name(),
    };
    let mut table = words::table_by_step(rows, |row| &row.place)
        .column("", "Verdict", move |row| Cell::text(verdict(row)));
    // A dump of statistics has elements only for its scalar arguments.
    let is_recorded = |row: &&Row| row.metrics.is_none() && row.error.is_some();
    let has_elements = |row: &&Row| row.metrics.is_some() && row.new.iter().any(|new| !new.shape.is_empty());
    let shows_error = rows.iter().any(is_recorded) || rows.iter().all(|row| row.metrics.is_none());
    if shows_error {
        table = table.column("", "Error", |row| words::number_cell(row.error));
    }
    if !shows_error || rows.iter().any(has_elements) {
        table = table
            .column("", "Cosine", metric(|metrics| metrics.cosine))
            .column("", "Distance", metric(|metrics| Some(metrics.distance)))
            .optional(3)
            .column("", "Max abs", metric(|metrics| Some(metrics.max_abs_error)))
            .column("", "Max rel", metric(|metrics| Some(metrics.max_rel_error)))
            .optional(2)
            .column("", "<0.001", share(|metrics| metrics.within_one_thousandth))
            .optional(4)
            .column("", "<0.005", share(|metrics| metrics.within_five_thousandths))
            .optional(5);
    }
    words::with_names(table, rows, |row| &row.place, "Tensor").write_terminal(out)
}
