//! The output of `otf2-print`, the reference for what an archive holds.

use std::path::Path;
use std::process::Command;

/// What `otf2-print` lists with these flags.
pub fn otf2_print(flags: &[&str], anchor: &Path) -> String {
    crate::run(Command::new("otf2-print").args(flags).arg(anchor).env("TZ", "UTC")).success()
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
