//! MindSpore's tables are written byte for byte, so a formula in one cannot be defused, only reported.

use std::collections::BTreeSet;
use std::path::Path;

use proftool_trace::{ProblemKind, Problems};

const FORMULA_IN_TABLE: ProblemKind = ProblemKind::minor(
    "formula_in_table",
    "names that a spreadsheet may run as formulas are written unchanged, as MindSpore writes them",
    "import the tables' columns as text, or use the summary's CSV",
);

/// Where a spreadsheet may start a new cell. Tables also hold the part of a name after its last `/`.
const CELL_STARTS: [char; 6] = [',', ';', '\t', '\n', '\r', '/'];

/// Reports the formulas among the `texts` that were written to `place`.
pub(super) fn report<'a>(texts: impl Iterator<Item = &'a str>, place: &Path, problems: &mut Problems) {
    for text in BTreeSet::from_iter(texts.filter(|text| holds_formula(text))) {
        problems.add(FORMULA_IN_TABLE, || format!("`{text}` in {}", place.display()));
    }
}

fn holds_formula(text: &str) -> bool {
    let is_formula = |cell: &str| {
        let cell = cell.trim_matches([' ', '"']);
        cell.len() > 1 && cell.starts_with(['=', '+', '-', '@']) && cell.parse::<i64>().is_err()
    };
    // Some tables have spaces between their cells.
    text.split(CELL_STARTS).any(|cell| is_formula(cell) || cell.split(' ').any(is_formula))
}
