//! The table of regions, which `profile` and `summary` share.

use proftool_analysis::{CounterTotal, Profile, RegionProfile, Times};
use proftool_trace::Definitions;

use crate::output::{Cell, Table, units};

/// A table over `rows`, which are some of the profile's regions.
pub(super) fn region_table<'a>(
    definitions: &'a Definitions,
    profile: &'a Profile,
    rows: &'a [RegionProfile],
) -> Table<'a, RegionProfile> {
    region_table_of(profile.total_ns(), definitions, profile, rows)
}

/// The same, with shares of `total_ns`.
pub(super) fn region_table_of<'a>(
    total_ns: u64,
    definitions: &'a Definitions,
    profile: &'a Profile,
    rows: &'a [RegionProfile],
) -> Table<'a, RegionProfile> {
    let across_ranks = |title| if profile.ranks.len() > 1 { title } else { "" };
    let table = Table::new(rows).column("name", "", |row| Cell::text(&definitions[row.region].name));
    let table = time_columns(table, total_ns, |row| row.total)
        .column("min_ns", across_ranks("Rank min"), |row| row.spread.map(|spread| Cell::Time(spread.min_ns)))
        .optional(6)
        .column("mean_ns", across_ranks("Rank mean"), |row| {
            row.spread.map(|spread| Cell::Time(spread.mean_ns))
        })
        .optional(6)
        .column("max_ns", across_ranks("Rank max"), |row| row.spread.map(|spread| Cell::Time(spread.max_ns)))
        .optional(5)
        .column("max_rank", across_ranks("On"), |row| row.spread.map(|spread| Cell::id(spread.max_rank)))
        .optional(4)
        .column("imbalance", across_ranks("Imbalance"), |row| {
            row.spread.map(|spread| Cell::Excess(spread.imbalance()))
        })
        .optional(2)
        .column("file", "", |row| definitions[row.region].file.as_ref().map(Cell::text))
        .column("line", "", |row| definitions[row.region].line.map(Cell::id))
        .column("kind", "", |row| Cell::text(definitions[row.region].kind.name()))
        .column("host_ns", "", |row| Cell::Time(row.total.exclusive_ns - row.device_ns))
        .column("device_ns", "", |row| Cell::Time(row.device_ns));
    counter_columns(table, definitions, profile, |row| &row.counters)
        .column("", "Region", |row| Cell::text(&definitions[row.region].name))
}

/// Adds calls and times, with exclusive time as a share of `total_ns`.
pub(super) fn time_columns<'a, T>(
    table: Table<'a, T>,
    total_ns: u64,
    times: fn(&T) -> Times,
) -> Table<'a, T> {
    table
        .column("calls", "Calls", move |row| Cell::Count(times(row).calls))
        .optional(1)
        .column("inclusive_ns", "Inclusive", move |row| Cell::Time(times(row).inclusive_ns))
        .optional(3)
        .column("exclusive_ns", "Exclusive", move |row| Cell::Time(times(row).exclusive_ns))
        .column("", " Share", move |row| Cell::Share(units::share(times(row).exclusive_ns, total_ns)))
}

/// Adds the profile's counters: an object in JSON, and two columns for each in CSV.
pub(super) fn counter_columns<'a, T>(
    mut table: Table<'a, T>,
    definitions: &'a Definitions,
    profile: &'a Profile,
    totals: fn(&T) -> &[CounterTotal],
) -> Table<'a, T> {
    let names = || profile.counters.iter().map(|&counter| &*definitions[counter].name);
    for (index, name) in names().enumerate() {
        table = table
            .column(&format!("{name}_inclusive"), "", move |row| Cell::Amount(totals(row)[index].inclusive))
            .not_in_json()
            .column(&format!("{name}_exclusive"), "", move |row| Cell::Amount(totals(row)[index].exclusive))
            .not_in_json();
    }
    let object = |total: &CounterTotal| {
        Cell::Object(vec![
            ("inclusive", Cell::Amount(total.inclusive)),
            ("exclusive", Cell::Amount(total.exclusive)),
        ])
    };
    table
        .column("counters", "", move |row| {
            Cell::Object(names().zip(totals(row).iter().map(object)).collect())
        })
        .not_in_csv()
}
