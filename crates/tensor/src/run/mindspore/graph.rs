//! The two files that describe a graph: its order list and its text.

use std::path::{Path, PathBuf};

use proftool_input::table::SEPARATORS;

use super::ir::Ir;
use crate::Problem;
use crate::run::text::{lines, read_text};

const BY_TIME: &str = "operators are ordered by time";

#[derive(Default)]
pub(super) struct Graph {
    /// The full names of the operators that run, or empty if there is no list.
    pub(super) order: Vec<String>,
    order_path: PathBuf,
    pub(super) ir: Ir,
}

/// The order list of graph `id` in a rank's folder.
pub(crate) fn order_path(rank: &Path, id: &str) -> PathBuf {
    rank.join(format!("execution_order/ms_execution_order_graph_{id}.csv"))
}

/// Its text.
pub(crate) fn ir_path(rank: &Path, id: &str) -> PathBuf {
    rank.join(format!("graphs/ms_output_trace_code_graph_{id}.ir"))
}

impl Graph {
    /// Reads what there is of graph `id` in a rank's folder.
    pub(super) fn read(rank: &Path, id: &str, problems: &mut Vec<Problem>) -> Self {
        let (order_path, ir_path) = (order_path(rank, id), ir_path(rank, id));
        let mut read = |path: &Path, mark: &str, loss: &str| {
            let cause = match read_text(path) {
                Ok(text) if text.contains(mark) => return text,
                Ok(_) => "not as MindSpore writes it, in UTF-8".into(),
                Err(error) => error.to_string(),
            };
            problems.push(Problem::metadata(path, format_args!("{cause}; {loss}")));
            String::new()
        };
        let list = read(&order_path, "-op", BY_TIME);
        let cells = lines(&list).flat_map(|line| line.split(SEPARATORS));
        let names = cells.map(|cell| cell.trim().trim_matches('"').trim()).filter(|name| is_numbered(name));
        let order: Vec<String> = names.map(Into::into).collect();
        let ir = Ir::parse(&read(&ir_path, "scope: (", "there are no source lines"));
        let is_lost = |name: &&String| !ir.nodes.is_empty() && !ir.by_name.contains_key(*name);
        if let Some(name) = order.iter().find(is_lost) {
            let count = order.iter().filter(is_lost).count();
            let cause = format!("lacks {count} of the operators that ran, such as {name}; they have no line");
            problems.push(Problem::metadata(&ir_path, cause));
        }
        Self { order, order_path, ir }
    }

    /// The problem of a list that lacks an operator that was dumped.
    pub(super) fn lacks(&self, name: &str) -> Problem {
        Problem::metadata(&self.order_path, format_args!("lacks {name}; {BY_TIME}"))
    }
}

fn is_numbered(name: &str) -> bool {
    name.rsplit_once("-op").is_some_and(|(_, number)| number.starts_with(|c: char| c.is_ascii_digit()))
}
