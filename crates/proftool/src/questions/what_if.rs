//! What a change would win.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::Path;

use proftool_analysis::{self as analysis, Limiter, Scenario};
use proftool_trace::Selection;
use serde::{Serialize, Serializer};

use super::focus::find_region;
use super::places::OUTSIDE;
use super::trace::{Analysed, analyse, dependencies};
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

const LIMITERS_SHOWN: usize = 5;
const SAME_ORDER: &str = "A replay keeps the order of the run: a receive from any source gets the message that it got, threads take \
                          locks and tasks as they did, and nothing slows down or speeds up for sharing memory or links.";
const DEALT_WORK: &str = "One rank deals out work here. With the change it would deal differently, so the real gain may be larger.";

/// What to do differently. Start from `default()`, which changes nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Change {
    /// The name of a region, and by what its time is multiplied, with all that it calls.
    pub scaled: Option<(String, f64)>,
    /// The ranks on which that is done, or empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// Whether the ranks get equal work in every round.
    pub is_balanced: bool,
    /// Whether communication takes no time beyond waiting for the partners.
    pub has_ideal_network: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    base_ns: u64,
    predicted_ns: u64,
    limiters: Table<'a, Limiter>,
    caveats: Vec<&'static str>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`what_if`].
pub struct WhatIf(Analysed<analysis::WhatIf>);

/// How long would the run take with this change? A replay is of the whole run, so nothing may be selected.
pub fn what_if(paths: &[impl AsRef<Path>], change: &Change, options: &Options) -> Result<WhatIf, Error> {
    let run = analyse(paths, options, dependencies(), |source, selection, spill, progress| {
        let refuse = |text: &str| Err(proftool_trace::Error::Selection(text.into()));
        let mut scenario = Scenario::default();
        (scenario.is_balanced, scenario.has_ideal_network) = (change.is_balanced, change.has_ideal_network);
        scenario.ranks.clone_from(&change.ranks);
        match &change.scaled {
            _ if *selection != Selection::default() => {
                return refuse("a replay is of the whole run, so no part of it can be selected");
            }
            Some((_, factor)) if !(0.0..f64::INFINITY).contains(factor) => {
                return refuse("the factor must be a number from 0 up");
            }
            Some((name, factor)) => {
                scenario.scaled = Some((find_region(source.definitions(), name, options)?, *factor))
            }
            None => {}
        }
        analysis::what_if(source, &scenario, spill, progress)
    });
    run.map(WhatIf)
}

impl WhatIf {
    fn limiters(&self) -> Table<'_, Limiter> {
        let (definitions, result) = (&self.0.definitions, &self.0.outcome.output);
        let name = |row: &Limiter| Cell::text(row.region.map_or(OUTSIDE, |region| &definitions[region].name));
        Table::new(&result.limiters)
            .column("region", "", name)
            .column("time_ns", "Time", |row| Cell::Time(row.time_ns))
            .column("", " Share", |row| Cell::Share(units::share(row.time_ns, result.predicted_ns)))
            .column("rank", "Most on rank", |row| Cell::id(row.rank))
            .column("", "Region", name)
    }

    fn caveats(&self) -> Vec<&'static str> {
        std::iter::once(SAME_ORDER).chain(self.0.outcome.output.has_servers.then_some(DEALT_WORK)).collect()
    }
}

impl Serialize for WhatIf {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let analysis::WhatIf { base_ns, predicted_ns, .. } = self.0.outcome.output;
        let problems = ProblemsAndNotes::new(&self.0.outcome.problems);
        Json { base_ns, predicted_ns, limiters: self.limiters(), caveats: self.caveats(), problems }
            .serialize(serializer)
    }
}

impl Answer for WhatIf {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let analysis::WhatIf { base_ns, predicted_ns, ref limiters, .. } = self.0.outcome.output;
        let difference_ns = base_ns.abs_diff(predicted_ns);
        let (difference, share) =
            (units::time(difference_ns), units::percent(units::share(difference_ns, base_ns)));
        let change = match predicted_ns < base_ns {
            _ if difference_ns == 0 => "the same".into(),
            true => format!("{difference} less ({share})"),
            false => format!("{difference} more ({share})"),
        };
        write_paragraph(out, "Measured   ", &units::time(base_ns))?;
        write_paragraph(out, "Predicted  ", &format!("{}, which is {change}", units::time(predicted_ns)))?;
        writeln!(out, "\nWhat then limits the run, on its critical path")?;
        self.limiters().first(limiters.len().min(self.0.top.limit(LIMITERS_SHOWN))).write_terminal(out)?;
        writeln!(out)?;
        write_paragraph(out, "", &self.caveats().join(" "))
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        Table::new(std::slice::from_ref(&self.0.outcome.output))
            .column("base_ns", "", |result| Cell::Time(result.base_ns))
            .column("predicted_ns", "", |result| Cell::Time(result.predicted_ns))
            .write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.0.outcome.problems)
    }
}
