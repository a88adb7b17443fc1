//! A comparison on the page.

use proftool_analysis::{Basis, RunTimes, Shift};
use proftool_report::{Block, Panel, Plot, Series, Unit};

use super::verdict::{RUN_TO_RUN_NOISE, Trend};
use super::{Diff, parts, rank_table};

/// Of more steps, only every so many are drawn.
const MAX_STEPS: usize = 1_000;

impl Diff {
    /// None where there is no verdict, since the times then mean nothing.
    pub(crate) fn panels(&self) -> Vec<Panel> {
        if self.verdict.trend == Trend::Unknown {
            return Vec::new();
        }
        let (difference, basis, mut blocks) = (&self.comparison.difference, self.basis(), Vec::new());
        let least_ns = RUN_TO_RUN_NOISE * difference.time.0[0].ns as f64;
        let matters = |time: &Shift| {
            self.judges_regions && !time.is_noise() && time.change_ns().unsigned_abs() as f64 >= least_ns
        };
        if difference.basis == Basis::Step && difference.runs.iter().any(|run| run.step_lengths_ns.len() > 1)
        {
            let series =
                ["Base", "New"].iter().zip(&difference.runs).map(|(name, run)| steps(name, run)).collect();
            blocks.push(Block::Plot(Plot {
                x: ("Steps in order", Unit::Count),
                y: ("Length", Unit::Time),
                series,
            }));
            blocks.push(Block::Text(
                "The steps of the slowest rank. A band is the median, give or take the spread.".into(),
            ));
        }
        blocks.push(Block::Heading(format!("Time {basis} on the mean rank, without waiting")));
        blocks.extend(self.groupings().map(|rows| {
            parts::table(rows, rows[0].grouping.title()).to_block_marking(|part| matters(&part.time))
        }));
        if difference.ranks.len() > 1 && difference.is_same_size() {
            blocks.push(Block::Heading(format!("Ranks {basis}")));
            blocks.push(rank_table(&difference.ranks).to_block_marking(|row| matters(&row.work)));
        }
        blocks.push(Block::Text(match self.judges_regions {
            true => format!(
                "A change is coloured if it is beyond the noise and {}% of the whole.",
                100.0 * RUN_TO_RUN_NOISE
            ),
            false => {
                "The runs differ in size or in what was recorded, so no change is coloured as good or bad."
                    .into()
            }
        }));
        vec![Panel { title: String::new(), blocks }]
    }
}

fn steps(name: &str, run: &RunTimes) -> Series {
    let stride = run.step_lengths_ns.len().div_ceil(MAX_STEPS).max(1);
    let points = (1u32..).zip(&run.step_lengths_ns).step_by(stride).map(|(at, &ns)| [at.into(), ns as f64]);
    let band =
        run.step.map(|step| [step.ns.saturating_sub(step.spread_ns), step.ns.saturating_add(step.spread_ns)]);
    Series {
        name: name.into(),
        points: points.collect(),
        band: band.map(|band| band.map(|ns| ns as f64)),
        ..Series::default()
    }
}
