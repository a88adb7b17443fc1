//! The output of `otf2-print`, the reference for what an archive holds.

use std::path::Path;
use std::process::Command;

/// What `otf2-print` lists with these flags.
pub fn otf2_print(flags: &[&str], anchor: &Path) -> String {
    crate::run(Command::new("otf2-print").args(flags).arg(anchor).env("TZ", "UTC")).success()
}

/// Asserts that `proftool otf2 print` lists what `otf2-print` does, apart from the amount of white
/// space and from what `otf2-print` 3.0.2 does not know or cannot read.
#[track_caller]
pub fn assert_same_listing(flags: &[&str], anchor: &Path) {
    const NEWER_EVENTS: [&str; 4] = ["MPI_PROBE", "MPI_MRECV", "MPI_IMRECV_REQUEST", "MPI_IMRECV"];
    let ours = crate::run(crate::command(&[]).args(["otf2", "print"]).args(flags).arg(anchor)).success();
    let ours = ours.replace("Role: KERNEL", "Role: INVALID <40>");
    let mut our_lines = ours.lines().filter(|line| !line.starts_with("THUMBNAIL"));
    for expected in otf2_print(flags, anchor).lines() {
        let mut words: Vec<_> = our_lines.next().expect(expected).split_whitespace().collect();
        if words.first().is_some_and(|name| NEWER_EVENTS.contains(name)) {
            words = vec!["UNKNOWN", words[1], words[2]];
        }
        let is_same = words.iter().copied().eq(expected.split_whitespace());
        assert!(is_same, "{} {flags:?}\n{expected}\n{}", anchor.display(), words.join(" "));
    }
    assert_eq!(our_lines.next(), None, "{} {flags:?}", anchor.display());
}

/// One line of the listing of events.
#[derive(Debug, PartialEq, Eq)]
pub struct EventLine<'a> {
    /// Such as `ENTER`.
    pub name: &'a str,
    /// The location's id.
    pub location: u64,
    /// In ticks.
    pub time: u64,
    /// The rest of the line.
    pub fields: &'a str,
}

/// The events of a listing, without its snapshots.
pub fn event_lines(listing: &str) -> impl Iterator<Item = EventLine<'_>> {
    listing.lines().take_while(|line| !line.starts_with("=== Snapshots")).filter_map(|line| {
        let (name, rest) = line.split_once(' ')?;
        let (location, rest) = rest.trim_start().split_once(' ')?;
        let (time, fields) = rest.trim_start().split_once(' ').unwrap_or((rest.trim_start(), ""));
        Some(EventLine {
            name,
            location: location.parse().ok()?,
            time: time.parse().ok()?,
            fields: fields.trim(),
        })
    })
}
