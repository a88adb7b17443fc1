//! The file that is written, and the mistakes that are refused.

use std::fs;

use proftool_tests::{assert_contains, edit, proftool, scratch_copy};

use super::{Page, runs};
use crate::planted::sample;

#[test]
fn a_page_is_replaced_and_any_other_file_only_by_force() {
    let folder = tempfile::tempdir().unwrap();
    let [page, notes] = ["new/run.html", "notes.html"].map(|name| folder.path().join(name));
    proftool!("report", sample(), "-o", page).success();
    let written = proftool!("report", sample(), "-o", page, "--format", "json").json();
    assert_eq!(written["bytes"], page.metadata().unwrap().len());
    assert_eq!(folder.path().join("new").read_dir().unwrap().count(), 1);

    fs::write(&notes, "mine").unwrap();
    assert_contains(&proftool!("report", sample(), "-o", notes).error(), &["notes.html", "--force"]);
    assert_eq!(fs::read_to_string(&notes).unwrap(), "mine");
    proftool!("report", sample(), "-o", notes, "--force").success();
    assert_contains(&proftool!("report", sample(), "-o", folder.path()).error(), &["not a plain file"]);
}

#[test]
fn a_failure_harms_neither_the_input_nor_an_earlier_page() {
    let copy = scratch_copy(&sample());
    let [anchor, page] = ["traces.otf2", "run.html"].map(|name| copy.path().join(name));
    for part in ["traces.otf2", "traces.def", "traces/1.evt"].map(|name| copy.path().join(name)) {
        let refusal = proftool!("report", anchor, "-o", part, "--force").error();
        assert_contains(&refusal, &["would replace the input"]);
    }
    proftool!("report", copy.path(), "-o", page).success();
    let earlier = fs::read(&page).unwrap();
    assert_contains(&proftool!("report", anchor, "--rank", "9", "-o", page).error(), &["no rank 9"]);
    assert!(fs::read(&page).unwrap() == earlier);
}

#[test]
fn a_cut_trace_gets_a_page_that_says_so() {
    let copy = scratch_copy(&sample());
    edit(&copy.path().join("traces/1.evt"), |bytes| bytes.truncate(400));
    let page = Page::of(copy.path(), &[]);
    assert_contains(&page.html, &["Damaged trace", "href=\"#problems\" data-finding", "Grave", "1.evt"]);
}

#[test]
fn traces_and_dumps_are_not_mixed() {
    let folder = tempfile::tempdir().unwrap();
    let ([dump, _], page) = (runs::dumps(folder.path()), folder.path().join("run.html"));
    let error = proftool!("report", sample(), "--base", dump, "-o", page).error();
    assert_contains(&error, &["the base is a tensor dump"]);
    assert_contains(&proftool!("report", dump, "--start", "1s", "-o", page).error(), &["has no times"]);
    assert!(!page.exists());
}
