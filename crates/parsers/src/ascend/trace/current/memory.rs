//! `operator_memory.csv`, which has a row for each block. It becomes the events that PyTorch's own profiler writes.

use proftool_trace::{Location, LocationKind, RegionKind, Value, Wants};

use crate::ascend::Error;
use crate::ascend::discover::Export;
use crate::ascend::sheet::Sheet;
use crate::store::{Nesting, Span, Store};

const SIZE: [&str; 1] = ["Size(KB)"];
/// The table's KB and MB are powers of two.
const KB: f64 = 1024.0;
const MB: f64 = KB * KB;

/// The columns about a block's allocation, or about its release.
struct Stage {
    time: usize,
    allocated: Option<usize>,
    reserved: Option<usize>,
    sign: i64,
}

pub(super) fn read(export: &Export, rank: u32, store: &mut Store) -> Result<(), Error> {
    if !store.wants(Wants::LISTED_ALLOCATIONS) {
        return Ok(());
    }
    let mut beside = export.all_files().map(|file| file.with_file_name("operator_memory.csv"));
    let Some(path) = beside.find(|path| path.is_file()) else { return Ok(()) };
    let mut sheet = Sheet::open(&path, &SIZE)?;
    let (name, size, device) =
        (sheet.require(&["Name"])?, sheet.require(&SIZE)?, sheet.require(&["Device Type"])?);
    let stage = |title: &str, sign| {
        let total = |what: &str| sheet.column(&[&format!("{title} Total {what}(MB)")]);
        let time = sheet.require(&[&format!("{title} Time(us)")]);
        time.map(|time| Stage { time, allocated: total("Allocated"), reserved: total("Reserved"), sign })
    };
    let stages = [stage("Allocation", 1)?, stage("Release", -1)?];
    let track =
        store.add_track(Location::new("allocations", LocationKind::Derived, Some(rank)), Nesting::Concurrent);
    let (instant, mut block) = (store.region("[memory]", RegionKind::Annotation), 0);
    while sheet.advance(name.max(size).max(device), &mut store.problems)? {
        block += 1;
        let bytes = |column: Option<usize>, unit: f64| {
            Some((sheet.text(column?).trim().parse::<f64>().ok()? * unit).round().abs() as i64)
        };
        for &Stage { time, allocated, reserved, sign } in &stages {
            let Some(time) = sheet.optional_number(time, 3)? else { continue };
            let numbers = [
                ("Bytes", bytes(Some(size), KB).map(|bytes| sign * bytes)),
                ("Addr", Some(block)),
                ("Total Allocated", bytes(allocated, MB)),
                ("Total Reserved", bytes(reserved, MB)),
                ("Device Id", sheet.text(device).split_once(':').and_then(|(_, id)| id.trim().parse().ok())),
            ];
            let attributes =
                numbers.iter().filter_map(|&(name, number)| Some((name, Value::Integer(number?))));
            store.instant(track, time, instant, &Vec::from_iter(attributes));
            // The table names the operator but not its thread, so the operator is put around the instant here.
            if sign > 0 && !sheet.text(name).is_empty() {
                let operator = store.region(&sheet.text(name), RegionKind::Work);
                store.span(track, &Span::new(operator, time, time.saturating_add(1)));
            }
        }
    }
    Ok(())
}
