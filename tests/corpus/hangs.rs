//! Real jobs that were made to hang, against what was planted in them.

use proftool_tests::{assert_contains, corpus, problem_kinds, proftool, scratch_copy};
use serde_json::{Value, json};

/// The first finding, which must be of this kind and blame these ranks.
#[track_caller]
fn verdict(case: &str, kind: &str, ranks: &[u32]) -> Value {
    let path = corpus(&format!("cases/hangs/{case}"));
    let finding = proftool!("summary", path, "--format", "json").json()["findings"][0].clone();
    assert_eq!((&finding["kind"], &finding["ranks"]), (&json!(kind), &json!(ranks)), "{case}: {finding}");
    let check = proftool!("check", path);
    assert_eq!(check.status, Some(1), "{case}");
    assert_contains(&check.stdout, &[&format!("{kind} (1, grave)")]);
    finding
}

#[track_caller]
fn assert_at(finding: &Value, file: &str, line: u32) {
    assert!(finding["file"].as_str().unwrap().ends_with(file), "{finding}");
    assert_eq!(finding["line"], line);
}

#[test]
fn healthy_dumps_have_no_finding() {
    for form in ["pickle", "json"] {
        let path = corpus(&format!("cases/hangs/healthy/{form}"));
        assert_eq!(proftool!("summary", path, "--format", "json").json()["findings"], json!([]));
        assert_contains(&proftool!("summary", path).success(), &["No hang and no mismatch"]);
        proftool!("check", path).success();
    }
}

#[test]
fn a_skipped_call_is_a_hang_in_dumps_and_in_the_trace() {
    assert_at(&verdict("skip/pickle", "hang", &[2]), "hang.py", 21);
    verdict("skip/json", "hang", &[2]);
    assert_contains(
        verdict("skip/profile", "hang", &[2])["text"].as_str().unwrap(),
        &["sync_metrics", "sleep"],
    );
}

#[test]
fn a_wrong_size_is_a_mismatch() {
    let finding = verdict("size/pickle", "mismatch", &[2]);
    assert_at(&finding, "hang.py", 21);
    assert_contains(finding["text"].as_str().unwrap(), &["4 elements", "8 elements"]);
    verdict("size/json", "mismatch", &[2]);
}

#[test]
fn waiting_is_followed_across_groups() {
    assert_at(&verdict("pairs", "hang", &[3]), "groups.py", 13);
}

#[test]
fn ranks_that_receive_from_each_other_are_deadlocked() {
    verdict("mpi-deadlock", "hang", &[1, 2]);
}

#[test]
fn gloo_cannot_tell_a_timeout_without_the_culprits_dump() {
    let dumps = scratch_copy(&corpus("cases/hangs/skip/pickle"));
    std::fs::remove_file(dumps.path().join("fr_trace_2")).unwrap();
    assert_contains(&proftool!("summary", dumps.path()).success(), &["cannot be known", "rank 2"]);
    assert_eq!(
        problem_kinds(&proftool!("summary", dumps.path(), "--format", "json").json()),
        ["missing_ranks"]
    );
}
