//! The bytes between ranks, as a square of shaded cells.

use std::io::{self, Write};

use proftool_analysis::Link;

use crate::output::terminal::{self, write_paragraph};
use crate::output::units;

const SHADES: [&str; 4] = ["░░", "▒▒", "▓▓", "██"];
/// Each shade stands for this many times the bytes of the one before.
const STEP: u64 = 4;
const MAX_CELLS: usize = 32;
/// Every so many columns have their rank above them.
const LABEL_EVERY: usize = 4;

/// With more ranks than fit, a cell stands for a block of them.
pub(super) fn write(out: &mut dyn Write, links: &[Link]) -> io::Result<()> {
    let ranks = || links.iter().flat_map(|link| [link.from, link.to]).map(|rank| rank as usize);
    let (first, last) = (ranks().min().unwrap_or(0), ranks().max().unwrap_or(0));
    let margin = last.to_string().len();
    let fitting = terminal::width()
        .map_or(MAX_CELLS, |width| (width.saturating_sub(margin + 1) / 2).clamp(4, MAX_CELLS));
    let block = (last - first + 1).div_ceil(fitting);
    let side = (last - first) / block + 1;
    let mut cells = vec![vec![None; side]; side];
    for link in links {
        let cell: &mut Option<u64> =
            &mut cells[(link.from as usize - first) / block][(link.to as usize - first) / block];
        *cell = Some(cell.unwrap_or(0).saturating_add(link.traffic.bytes));
    }
    let most = cells.iter().flatten().flatten().copied().max().unwrap_or(0);
    let limit = |shade: usize| most / STEP.pow((SHADES.len() - 1 - shade) as u32);

    let unit = if block > 1 { format!(", in blocks of {block} ranks") } else { String::new() };
    write_paragraph(out, "", &format!("Bytes sent, from row to column{unit}"))?;
    let labels: String = (0..side)
        .step_by(LABEL_EVERY)
        .map(|column| format!("{:<width$}", first + column * block, width = 2 * LABEL_EVERY))
        .collect();
    writeln!(out, "{:margin$} {}", "", labels.trim_end())?;
    for (row, cells) in cells.iter().enumerate() {
        let shade = |bytes| SHADES[(0..SHADES.len()).take_while(|&shade| limit(shade) < bytes).count()];
        let line: String = cells.iter().map(|cell| cell.map_or("· ", shade)).collect();
        writeln!(out, "{:margin$} {}", first + row * block, line.trim_end())?;
    }
    let legend: Vec<_> =
        (0..SHADES.len()).map(|shade| format!("{} {}", SHADES[shade], units::bytes(limit(shade)))).collect();
    write_paragraph(out, "Up to ", &legend.join(", "))
}
