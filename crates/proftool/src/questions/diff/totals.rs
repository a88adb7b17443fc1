//! The totals of the two whole traces, which JSON and CSV hold.

use proftool_analysis::{Comparison, RankChange, RegionChange};

use crate::output::{Cell, Table};
use crate::questions::waits::{KINDS, Kind};

/// A kind of waiting, and its time in the base and in the new run.
pub(super) struct WaitRow {
    kind: Kind,
    time_ns: [u64; 2],
}

pub(super) fn time_columns<'a, T>(table: Table<'a, T>, times: fn(&T) -> [u64; 2]) -> Table<'a, T> {
    table
        .column("base_ns", "Base", move |row| Cell::Time(times(row)[0]))
        .column("new_ns", "New", move |row| Cell::Time(times(row)[1]))
        .column("change_ns", "Change", move |row| {
            Cell::Change(times(row)[1].wrapping_sub(times(row)[0]).cast_signed())
        })
}

pub(super) fn region_table(rows: &[RegionChange]) -> Table<'_, RegionChange> {
    let status = |change: &RegionChange| match change.calls {
        [0, _] => "new",
        [_, 0] => "vanished",
        _ => "both",
    };
    time_columns(Table::new(rows).column("name", "", |change| Cell::text(&change.name)), |change| {
        change.time_ns
    })
    .column("growth", "", |change| change.growth.is_finite().then_some(Cell::Excess(change.growth)))
    .column("status", "", move |change| Cell::text(status(change)))
    .column("base_calls", "", |change| Cell::Count(change.calls[0]))
    .column("new_calls", "", |change| Cell::Count(change.calls[1]))
}

pub(super) fn rank_table(rows: &[RankChange]) -> Table<'_, RankChange> {
    Table::new(rows)
        .column("rank", "", |change| Cell::id(change.rank))
        .column("base_compute_ns", "", |change| change.compute_ns[0].map(Cell::Time))
        .column("new_compute_ns", "", |change| change.compute_ns[1].map(Cell::Time))
        .column("base_wait_ns", "", |change| change.wait_ns[0].map(Cell::Time))
        .column("new_wait_ns", "", |change| change.wait_ns[1].map(Cell::Time))
        .column("base_caused_ns", "", |change| change.caused_ns[0].map(Cell::Time))
        .column("new_caused_ns", "", |change| change.caused_ns[1].map(Cell::Time))
}

pub(super) fn wait_rows(comparison: &Comparison) -> [WaitRow; KINDS.len()] {
    KINDS.map(|kind| WaitRow { time_ns: comparison.waits.each_ref().map(kind.pick), kind })
}

pub(super) fn wait_table(rows: &[WaitRow]) -> Table<'_, WaitRow> {
    let table = Table::new(rows).column("kind", "", |row| Cell::text(row.kind.key.trim_end_matches("_ns")));
    time_columns(table, |row| row.time_ns)
}
