//! Reads a trace for a question that needs its dependencies.

use std::ops::Range;

use proftool_trace::{
    Coverage, Cursor, Definitions, Error, LocationId, Outcome, Pass, ProblemKind, Problems, RegionId,
    Selection, Source, Spill, run,
};

use crate::column::Shelf;
use crate::dependencies::{Callers, Graph, RecordPass};
use crate::steps;
use crate::window::Windows;

const MANY_CALL_PATHS: ProblemKind = ProblemKind::note(
    "many_call_paths",
    "the program has too many distinct call paths to compare, as with deep recursion, so waits and causes are told by \
     region and not by its callers",
);

/// Estimated from the peak memory of the hungriest question, the report.
const BYTES_PER_NAME: u64 = 1400;
const BYTES_PER_LOCATION: u64 = 5000;
const BYTES_PER_PATH: u64 = 350;
const BYTES_PER_STEP: u64 = 500;

/// The dependencies of a whole trace, and the part of it that is asked about.
pub(crate) struct Study<'a> {
    pub(crate) graph: &'a Graph<'a>,
    pub(crate) windows: Windows,
    pub(crate) selection: &'a Selection,
    pub(crate) coverage: &'a Coverage,
    pub(crate) problems: &'a mut Problems,
}

impl Study<'_> {
    /// The selected threads and streams, each with its first and last moment within the selection.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (u32, Range<i64>)> {
        let selected = (0..).zip(&self.graph.tracks).filter(|(_, track)| self.windows.has_rank(track.rank));
        let spans = selected.map(|(number, track)| {
            let window = self.windows.of(number);
            (number, window.start.max(*track.span().start())..window.end.min(*track.span().end()))
        });
        spans.filter(|(_, span)| !span.is_empty())
    }

    /// From the first event of any of those to the last.
    pub(crate) fn duration_ns(&self) -> u64 {
        let whole = self.spans().map(|(_, span)| span).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        whole.map_or(self.coverage.duration_ns(), |whole| whole.end.abs_diff(whole.start))
    }

    /// The part of that between start-up and shut-down.
    pub(crate) fn run_ns(&self) -> u64 {
        self.windows.run_ns(self.graph)
    }
}

/// Runs `pass` over the selection, and gives its output to `answer`. It takes one read if the selection is
/// everything. Otherwise partners may lie outside it, so the whole trace is read first.
pub(crate) fn study<P: Pass, T>(
    source: &dyn Source,
    selection: &Selection,
    pass: P,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
    answer: impl FnOnce(P::Output, Study<'_>) -> Result<T, Error>,
) -> Result<Outcome<T>, Error> {
    study_of(None, source, selection, pass, spill, progress, answer)
}

/// Like [`study`], for a question about all that the region `asked` calls.
pub(crate) fn study_of<P: Pass, T>(
    asked: Option<RegionId>,
    source: &dyn Source,
    selection: &Selection,
    pass: P,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
    answer: impl FnOnce(P::Output, Study<'_>) -> Result<T, Error>,
) -> Result<Outcome<T>, Error> {
    let (shelf, everything) = (Shelf::new(spill), Selection::default());
    let mut matching_problems = Problems::default();
    selection.resolve(source.definitions())?;
    spill.count_table(source.definitions().regions().len(), "names", BYTES_PER_NAME)?;
    spill.count_table(source.definitions().locations().len(), "locations", BYTES_PER_LOCATION)?;
    spill.count_table(
        steps::count_on_all_ranks(source.definitions()),
        "steps of all ranks",
        BYTES_PER_STEP,
    )?;
    let is_everything = *selection == everything;
    let (first_pass, second_pass) = if is_everything { (Some(pass), None) } else { (None, Some(pass)) };
    let mut recorder = RecordPass::new(source.definitions(), &shelf, Callers::All);
    let passes = (first_pass, &recorder);
    let mut read = run(&WhilePathsFit { source, recorder: &recorder }, &everything, &passes, progress);
    let (first_pass, _) = passes;
    if recorder.has_too_many_paths() {
        drop(read);
        recorder = RecordPass::new(source.definitions(), &shelf, Callers::Telling { asked });
        read = run(source, &everything, &(first_pass, &recorder), progress);
        matching_problems.add(MANY_CALL_PATHS, || "all ranks".into());
    }
    let mut outcome = read?;
    let (mut output, recordings) = std::mem::take(&mut outcome.output);
    let paths = recordings.iter().map(|recording| recording.path_count).sum();
    spill.count_table(paths, "call paths of all locations", BYTES_PER_PATH)?;
    let graph = Graph::new(source, &shelf, recorder.take_paths(), recordings, &mut matching_problems)?;

    let mut selection = selection.clone();
    if let Some(pass) = second_pass {
        selection.clock_offsets_ns = graph.clock_offsets(selection.start_ns.or(selection.end_ns));
        let selected = run(source, &selection, &pass, progress)?;
        (output, outcome.coverage, outcome.problems) =
            (selected.output, selected.coverage, selected.problems);
    }
    outcome.problems.append(matching_problems);
    let Outcome { coverage, problems, .. } = &mut outcome;
    let windows = Windows::new(&graph, &selection)?;
    let answer = answer(output, Study { graph: &graph, windows, selection: &selection, coverage, problems })?;
    graph.check().map(|()| outcome.map(|_, _| answer))
}

/// Ends a read as soon as it is known to be in vain.
struct WhilePathsFit<'a> {
    source: &'a dyn Source,
    recorder: &'a RecordPass<'a>,
}

impl Source for WhilePathsFit<'_> {
    fn definitions(&self) -> &Definitions {
        self.source.definitions()
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        self.source.cursor(location)
    }

    fn check_cancelled(&self) -> Result<(), Error> {
        if self.recorder.has_too_many_paths() { Err(Error::Cancelled) } else { self.source.check_cancelled() }
    }
}

/// Makes the times of a selection refer to corrected clocks, for an analysis that does not match the trace itself.
///
/// It reads the whole trace if the selection has a start or an end, and the ranks are peers. The arguments are as
/// for [`summary`](crate::summary).
pub fn align_selection(
    source: &dyn Source,
    selection: &mut Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<(), Error> {
    let time = selection.start_ns.or(selection.end_ns);
    if time.is_some() && source.definitions().has_peer_ranks {
        let no_pass = None::<crate::traffic::TrafficPass>;
        let offsets = |_, study: Study<'_>| Ok(study.graph.clock_offsets(time));
        selection.clock_offsets_ns =
            study(source, &Selection::default(), no_pass, spill, progress, offsets)?.output;
    }
    Ok(())
}
