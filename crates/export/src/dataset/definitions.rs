//! The tables that are not events.

use std::path::Path;

use proftool_dataset::manifest::{FileEntry, VERSION};
use proftool_dataset::rows::{self, words};
use proftool_dataset::{Error, Row, TableWriter, Text};
use proftool_trace::{CounterKind, LocationCoverage};

use super::keys::Keys;
use crate::job::Job;

struct Files<'a> {
    root: &'a Path,
    stem: String,
    written: Vec<FileEntry>,
}

impl Files<'_> {
    fn add<R: Row>(&mut self, rows: impl IntoIterator<Item = R>) -> Result<(), Error> {
        let mut writer = TableWriter::new(self.root, R::TABLE, &self.stem);
        rows.into_iter().try_for_each(|row| writer.push(row))?;
        self.written.push(writer.finish()?);
        Ok(())
    }
}

pub(super) fn write(
    job: &Job<'_>,
    keys: &Keys,
    covered: &[LocationCoverage],
    root: &Path,
) -> Result<Vec<FileEntry>, Error> {
    let mut files = Files { root, stem: keys.stem(), written: Vec::new() };
    files.add(covered.iter().map(|covered| {
        let location = &job.definitions[covered.location];
        rows::Location {
            rank: location.rank,
            location: keys.location(covered.location),
            name: text(&location.name),
            kind: text(location.kind.name()),
            input_id: location.input_id,
            records: covered.records,
            start_ns: covered.span.map(|(first, _)| keys.time(first)),
            end_ns: covered.span.map(|(_, last)| keys.time(last)),
        }
    }))?;
    if keys.stores_definitions() {
        add_names(job, keys, &mut files)?;
        add_summaries(job, keys, &mut files)?;
    }
    // Files are put in place in this order, so a query that finds this one finds all.
    files.add([rows::Shard { shard: keys.shard, shards: keys.shards, version: VERSION }])?;
    Ok(files.written)
}

fn add_names(job: &Job<'_>, keys: &Keys, files: &mut Files<'_>) -> Result<(), Error> {
    let source = job.definitions;
    files.add(source.regions().iter().map(|region| rows::Region {
        name: text(&region.name),
        kind: text(region.kind.name()),
        file: region.file.as_deref().map(text),
        line: region.line,
    }))?;
    let [total, increment, level] = words::COUNTER_KINDS;
    files.add(source.counters().iter().zip(&keys.counters).map(|(counter, &id)| rows::Counter {
        counter: id,
        name: text(&counter.name),
        unit: text(&counter.unit),
        kind: text(match counter.kind {
            CounterKind::Total => total,
            CounterKind::Increment => increment,
            _ => level,
        }),
        is_synchronous: counter.is_synchronous,
    }))?;
    let groups = || source.groups().iter().zip(keys.groups.iter().copied());
    files.add(groups().map(|(group, group_id)| rows::Group {
        group_id,
        name: text(&group.name),
        is_team: group.is_team,
    }))?;
    files.add(groups().flat_map(|(group, group_id)| {
        (0..).zip(&group.ranks).map(move |(member, &rank)| rows::GroupMember { group_id, member, rank })
    }))
}

fn add_summaries(job: &Job<'_>, keys: &Keys, files: &mut Files<'_>) -> Result<(), Error> {
    let (source, selection) = (job.definitions, &job.options.selection);
    let steps = source.steps.iter().filter(|step| selection.includes_step(step));
    files.add(steps.map(|step| rows::Step {
        rank: step.rank,
        step: step.number,
        start_ns: keys.time(*step.span.start()),
        end_ns: keys.time(*step.span.end()),
    }))?;
    files.add(source.stages.iter().map(|(&rank, &stage)| rows::Stage { rank, stage }))?;
    let transfers =
        source.transfers.iter().filter(|transfer| selection.includes(transfer.from, transfer.step));
    files.add(transfers.map(|transfer| rows::Transfer {
        from_rank: transfer.from,
        to_rank: transfer.to,
        transport: text(&transfer.transport),
        step: transfer.step,
        messages: transfer.messages,
        bytes: transfer.bytes,
        time_ns: transfer.time_ns,
    }))?;
    let reported = source.reported_times.iter().filter(|times| selection.includes(times.rank, times.step));
    files.add(reported.map(|times| rows::ReportedTimes {
        rank: times.rank,
        step: times.step,
        compute_ns: times.compute_ns,
        communication_ns: times.communication_ns,
        overlap_ns: times.overlap_ns,
        idle_ns: times.idle_ns,
    }))
}

fn text(text: &str) -> Text {
    text.into()
}
