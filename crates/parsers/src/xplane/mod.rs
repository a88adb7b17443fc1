//! The XPlane profiles of JAX, TensorFlow and XLA. A run has a file for each host.

mod devices;
mod fields;
mod names;
mod planes;
mod programs;
mod proto;
mod reader;

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use proftool_trace::Problems;

use crate::captures::{Search, keep_one_run, require_distinct_ranks};
use crate::formats::{Opened, Progress};
use crate::input::Advance;
use crate::problems::DAMAGED_FILE;
use crate::ranks::{Job, read_all};
use crate::store::{Run, Store};
use crate::{Error, Options};
use devices::Devices;
use fields::Fields;
use planes::{Plane, Space};
use programs::Programs;
use reader::PlaneReader;

pub(crate) const NAME: &str = "XPlane from JAX and TensorFlow";

/// Deep enough for `plugins/profile/DATE/` under a folder for each host.
const SEARCH: Search = Search { has_content, ending: ".xplane.pb", depth: 5 };
const PROGRAMS: &str = "/host:metadata";
/// Two keys with a length or an id of ten bytes each, and the start of a name.
const PROBED_BYTES: u64 = 48;

/// Perfetto's traces begin with the same byte, but not with the name of a plane.
fn has_content(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_read =
        proftool_input::file(path).and_then(|file| file.take(PROBED_BYTES).read_to_end(&mut start)).is_ok();
    let names_plane = |at: &[u8]| matches!(at, [0x12, _, name @ ..] if [&b"/host:"[..], b"/devic", b"Task E"].contains(&name));
    is_read && start.starts_with(&[0x0a]) && start.windows(8).any(names_plane)
}

pub(crate) fn is_at(path: &Path) -> bool {
    !SEARCH.find(&[path]).is_empty()
}

pub(crate) fn open(paths: &[&Path], options: &Options, progress: Progress<'_>) -> Opened<Error> {
    let (files, mut problems) = (SEARCH.find(paths), Problems::default());
    if files.is_empty() {
        return Ok(None);
    }
    let read = files.iter().map(|path| Space::read(path).map_err(|cause| Error::unusable(path, cause)));
    let mut spaces = crate::ranks::usable(read.collect(), &mut problems)?;
    keep_one_run(&mut spaces, |space| &space.capture, &mut problems);
    let jobs =
        (0..).zip(&spaces).map(|(host, space)| Job { input: (space, host), rank: host, size: space.size });
    let share =
        read_all(jobs.collect(), options, progress, &mut problems, |&(space, host), budget, advance| {
            let mut store = Store::new(budget);
            let devices = read_host(space, &mut store, advance)?;
            let communicates = devices.has_collectives();
            let ranks =
                devices.assign_ranks(host, space.capture.host.as_deref().unwrap_or_default(), &mut store);
            Ok::<_, Error>((&space.capture, ranks, communicates, store.seal()?))
        })?;
    require_distinct_ranks(share.results.iter().map(|(capture, ranks, ..)| (&*capture.path, &**ranks)))?;
    let has_peer_ranks =
        spaces.len() > 1 || share.results.iter().any(|&(_, _, communicates, _)| communicates);
    let nodes = share.results.iter().flat_map(|(capture, ranks, ..)| {
        ranks.iter().filter_map(|&rank| Some((rank, capture.host.clone()?)))
    });
    let nodes = nodes.collect();
    let parts = share.results.into_iter().map(|(.., part)| part).collect();
    let mut run = Run::settle_and_join("xplane", parts, has_peer_ranks, options)?;
    (run.definitions.nodes, run.definitions.holds_one_shard) = (nodes, share.is_shard);
    run.definitions.problems.append(problems);
    Ok(Some(Box::new(run)))
}

fn read_host(space: &Space, store: &mut Store, advance: Advance<'_>) -> Result<Devices, Error> {
    let path = &space.capture.path;
    let mut fields = Fields::open(path).map_err(|cause| Error::unusable(path, cause))?;
    store.offset_ns = space.capture.time.as_ref().map_or(0, |time| *time.start());
    store.problems.append(space.problems.clone());
    let (mut programs, mut devices, mut has_lines) = (Programs::default(), Devices::default(), false);
    // The programs say what the events of the other planes are.
    let (first, others): (Vec<_>, Vec<_>) = space.planes.iter().partition(|(name, _)| name == PROGRAMS);
    for (name, at) in first.into_iter().chain(others) {
        store.cancellation().check()?;
        let mut read_plane = |at: Range<u64>| -> io::Result<()> {
            let plane = Plane::read(&mut fields, at)?;
            let damaged = programs.add(&plane);
            let mut reader = PlaneReader::new(name, &plane, &programs, store, &mut devices);
            has_lines |= !plane.lines.is_empty();
            plane.lines.iter().try_for_each(|line| reader.read_line(&mut fields, line.clone()))?;
            damaged
                .first()
                .map_or(Ok(()), |program| Err(io::Error::other(format!("has a damaged program, {program}"))))
        };
        if let Err(cause) = read_plane(at.clone()) {
            store.problems.add(DAMAGED_FILE, || format!("{}: {name} {cause}", path.display()));
        }
        advance(at.end - at.start);
    }
    if !has_lines {
        let damage = store.problems.iter().find_map(|problem| problem.places.first());
        let cause =
            damage.map_or("check that the profiler was active while the program worked", |place| place);
        return Err(Error::unusable(path, format!("it has no events that can be read; {cause}")));
    }
    Ok(devices)
}
