//! A page about a trace: which questions it asks, and its heading.

use std::path::{Path, PathBuf};

use proftool_analysis::summary_with_timeline;
use proftool_report::{Evidence, Page, Panel, View};
use proftool_trace::{LocationKind, Outcome, Selection, Source};

use super::{Report, findings, name_ranges};
use crate::output::terminal::shorten;
use crate::output::{problems, units};
use crate::questions::focus::focus;
use crate::questions::summary::ACTIVE_TOLERANCE_PARTS;
use crate::questions::trace::{Analysed, unreadable};
use crate::questions::{diff, memory, profile};
use crate::{By, Diff, Error, Memory, Options, Profile, Scaling, Summary};

pub(super) fn report(
    paths: &[PathBuf],
    source: Box<dyn Source>,
    base: Option<&Path>,
    options: &Options,
) -> Result<Report, Error> {
    if options.rtol.or(options.atol).is_some() || !options.dump.dtypes.is_empty() {
        return Err(Error::NotADump);
    }
    let summarise = |path: &Path| match diff::summarise(path, options) {
        Err(error) if super::is_dump(&error, path) => Err(Error::BaseIsDump { path: path.into() }),
        other => other,
    };
    let base = base.map(summarise).transpose()?;
    let sizes = options.scaling_runs.iter().map(|path| summarise(path)).collect::<Result<Vec<_>, _>>()?;
    let unreadable = |cause| unreadable(&paths[0], cause);
    let (source, mut selection) = focus(source, options).map_err(unreadable)?;
    let (source, spill, progress) = (&*source, options.context.spill(), options.context.progress("reading"));
    // One read finds what matters, and a second draws it. Each is half of the progress.
    let outcome = summary_with_timeline(source, &selection, &spill, &|done, all| progress(done / 2, all))
        .map_err(unreadable)?;
    selection.clock_offsets_ns =
        outcome.output.waits.ranks.iter().map(|row| (row.rank, row.clock_offset_ns)).collect();
    let summary = Summary::new(Analysed::new(paths.into(), source, outcome, options));
    let run = &summary.run;
    let evidence =
        Evidence::read(source, &selection, &run.outcome, &|done, all| progress(all.midpoint(done), all))
            .map_err(unreadable)?;

    let mut page = Page::new(super::title(paths));
    add_facts(&mut page, &summary, &selection);
    let convert = run.command_without("convert", "", &["--rank", "--start", "--end"]);
    page.show_trace(&evidence, convert, selection.ranks.is_empty());
    page.show_panels(View::Operators, device_work(paths, source, &selection, options).map_err(unreadable)?);
    page.show_panels(View::Memory, memory_use(paths, source, &selection, options)?);

    let (mut problems, mut compared) = (run.outcome.problems.clone(), Vec::from_iter(&sizes));
    if let Some(base) = &base {
        let diff = Diff::new([base, run], options);
        page.add_fact("Base", base.paths[0].display().to_string());
        findings::add_change(&mut page, &diff, [base, run]);
        problems::add_of_run(&mut problems, "base", &base.outcome.problems);
        compared.extend((!diff.comparison.difference.is_same_size()).then_some(base));
    }
    for size in &sizes {
        problems::add_of_run(&mut problems, &size.paths[0].display().to_string(), &size.outcome.problems);
    }
    findings::add_all(&mut page, &evidence, &summary, base.is_some() || !sizes.is_empty());
    if !compared.is_empty() {
        compared.push(run);
        match Scaling::new(&compared, options.problem_size, options) {
            Ok(scaling) => findings::add_scaling(&mut page, &scaling),
            // Nobody asked for it, and the comparison says why there is none.
            Err(Error::OneSize) if sizes.is_empty() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(Report::new(page, problems))
}

fn device_work(
    paths: &[PathBuf],
    source: &dyn Source,
    selection: &Selection,
    options: &Options,
) -> Result<Vec<Panel>, proftool_trace::Error> {
    if !source.definitions().locations().iter().any(|location| location.kind == LocationKind::Stream) {
        return Ok(Vec::new());
    }
    let outcome = profile::read(source, selection, By::Shape, options, &options.context.progress("joining"))?;
    Ok(Profile::new(Analysed::new(paths.into(), source, outcome, options), By::Shape, options).panels())
}

fn memory_use(
    paths: &[PathBuf],
    source: &dyn Source,
    selection: &Selection,
    options: &Options,
) -> Result<Vec<Panel>, Error> {
    let definitions = source.definitions();
    // Ascend lists allocations in tables of their own, which are no part of what the other views count.
    if definitions.format == "ascend" {
        return Ok(memory::memory(paths, options)?.panels());
    }
    if !definitions.regions().iter().any(|region| proftool_parsers::vocabulary().is_allocation(region)) {
        return Ok(Vec::new());
    }
    let outcome = memory::read(
        source,
        selection,
        options,
        &options.context.spill(),
        &options.context.progress("memory"),
    )
    .map_err(|cause| unreadable(&paths[0], cause))?;
    Ok(Memory { run: Analysed::new(paths.into(), source, outcome, options) }.panels())
}

fn add_facts(page: &mut Page<'_>, answer: &Summary, selection: &Selection) {
    let Analysed { definitions, outcome, .. } = &answer.run;
    let Outcome { output: summary, coverage, .. } = outcome;
    let (traced_ns, active_ns) = (coverage.duration_ns(), summary.duration_ns);
    page.add_fact("Duration", units::time(traced_ns));
    if traced_ns.abs_diff(active_ns) > traced_ns / ACTIVE_TOLERANCE_PARTS {
        page.add_fact("Active", units::time(active_ns));
    }
    page.add_fact("Ranks", units::count(coverage.ranks(definitions).len() as u64));
    page.add_fact("Events", units::count(coverage.records()));
    if let Some(efficiency) = summary.breakdown.efficiency.filter(|_| summary.breakdown.ranks.len() > 1) {
        page.add_fact("Parallel efficiency", units::percent(efficiency.parallel));
        page.add_fact("Load balance", units::percent(efficiency.load_balance));
        page.add_fact("Communication efficiency", units::percent(efficiency.communication));
    }
    if let Some(share) = answer.start_up_share() {
        page.add_fact("MPI's start-up", units::percent(share));
    }
    let format = match definitions.format {
        "otf2" => "OTF2",
        "chrome" => "Chrome JSON",
        "ascend" => "Ascend",
        "flight_recorder" => "Flight Recorder",
        "parquet" => "Parquet",
        "nsight" => "Nsight Systems",
        "xplane" => "XPlane",
        "cube" => "Cube",
        other => other,
    };
    let creator = definitions.creator.as_ref().map(|creator| format!(", {}", shorten(creator, 40)));
    page.add_fact("Format", format!("{format}{}", creator.unwrap_or_default()));

    let steps = selection.step.map(|first| first..=selection.last_step.unwrap_or(first));
    let parts: Vec<_> = name_ranges("rank", &selection.ranks)
        .into_iter()
        .chain(name_ranges("step", &steps))
        .chain((!selection.spans.is_empty()).then(|| "within one region".into()))
        .chain(selection.start_ns.map(|ns| format!("from {}", units::instant(ns))))
        .chain(selection.end_ns.map(|ns| format!("up to {}", units::instant(ns))))
        .collect();
    if !parts.is_empty() {
        page.add_fact("Only", parts.join(", "));
    }
}
