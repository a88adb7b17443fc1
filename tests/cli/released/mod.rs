//! Every command, flag, JSON field and CSV column of a release is still there.
//!
//! `tests/data/interface` has a folder for each release, which was recorded from that release's binary.

mod arguments;
mod cases;
mod fields;
mod inputs;

use std::fs;
use std::path::PathBuf;

use proftool_tests::{binary, data};

const ARGUMENTS_FILE: &str = "arguments.txt";
const FIELDS_FILE: &str = "fields.tsv";

/// The text of this file for each release.
fn listings(file: &str) -> Vec<String> {
    let entries = data("interface").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |release: PathBuf| fs::read_to_string(release.join(file)).unwrap();
    let listings: Vec<_> = entries.filter(|path| path.is_dir()).map(read).collect();
    assert!(!listings.is_empty() && listings.iter().all(|listing| !listing.is_empty()));
    listings
}

#[test]
fn every_command_flag_and_value_is_accepted() {
    let listings = listings(ARGUMENTS_FILE);
    let lines = listings.iter().flat_map(|listing| listing.lines());
    let refused: Vec<_> = lines.filter(|line| !arguments::is_accepted(binary(), line)).collect();
    assert!(refused.is_empty(), "no longer accepted:\n{}", refused.join("\n"));
}

#[test]
fn every_field_and_column_is_printed_with_its_type() {
    let current = cases::printed_fields(binary());
    let breaks: Vec<_> = listings(FIELDS_FILE).iter().flat_map(|listing| current.breaks(listing)).collect();
    assert!(breaks.is_empty(), "{}", breaks.join("\n"));
}

#[test]
#[ignore = "run once for each release, as tests/data/interface/README.md says"]
fn record() {
    let release =
        PathBuf::from(std::env::var_os("PROFTOOL_RELEASE").expect("the path of a release's binary"));
    let version = proftool_tests::run(std::process::Command::new(&release).arg("--version")).success();
    let folder = data("interface").join(version.split_whitespace().last().unwrap());
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(ARGUMENTS_FILE), arguments::listing(&release)).unwrap();
    fs::write(folder.join(FIELDS_FILE), cases::printed_fields(&release).listing()).unwrap();
}
