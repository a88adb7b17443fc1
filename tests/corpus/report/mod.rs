//! The page of every sample, against the commands whose answers the other suites check.

use std::collections::BTreeSet;
use std::fs;

use proftool_tests::{assert_contains, corpus, proftool};
use serde_json::Value;

use crate::export::samples;

fn pages_hold_the_summary(folder: &str) {
    let scratch = tempfile::tempdir().unwrap();
    let page = scratch.path().join("page.html");
    for trace in samples(folder, scratch.path()) {
        proftool!("report", trace, "-o", page).success();
        let html = fs::read_to_string(&page).unwrap();
        assert!(html.len() < 10_000_000, "{trace:?}");
        let json = html.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
        let data: Value = serde_json::from_str(json).unwrap();
        let summary = proftool!("summary", trace, "--format", "json").json();

        let rows = data["trace"]["regions"]["rows"].as_array().unwrap().iter();
        let times = BTreeSet::from_iter(rows.map(|row| [0, 1, 2].map(|at| row["times"][at].as_u64())));
        for row in summary["top_regions"].as_array().unwrap() {
            let expected = ["calls", "exclusive_ns", "inclusive_ns"].map(|field| row[field].as_u64());
            assert!(times.contains(&expected), "{trace:?}: {row}");
        }
        let ranks = |list: &Value| {
            Vec::from_iter(list.as_array().unwrap().iter().filter_map(|it| it["rank"].as_u64()))
        };
        assert_eq!(ranks(&data["focuses"]), ranks(&summary["findings"]), "{trace:?}");
        for problem in summary["problems"].as_array().unwrap() {
            assert_contains(&html, &[&format!("<code>{}</code>", problem["kind"].as_str().unwrap())]);
        }
    }
}

#[test]
fn otf2_archives() {
    pages_hold_the_summary("otf2");
}

#[test]
fn chrome_traces() {
    pages_hold_the_summary("chrome");
}

#[test]
fn ascend_runs() {
    pages_hold_the_summary("ascend/torch_npu");
    pages_hold_the_summary("ascend/msprof-2023");
}

#[test]
fn a_dump_has_the_line_of_its_planted_fault() {
    let scratch = tempfile::tempdir().unwrap();
    let page = scratch.path().join("page.html");
    let [good, nan] = ["good", "nan"].map(|run| corpus("dumps/mindspore-2.10").join(run));
    proftool!("report", nan, "--base", good, "-o", page).success();
    assert_contains(&fs::read_to_string(page).unwrap(), &["First NaN", "<pre>model.py:31  root = ops.sqrt("]);
}

#[test]
fn a_starved_device_leads_to_its_longest_gap() {
    let html = proftool!("report", corpus("chrome/cuda-sync"), "-o", "-").success();
    let json = html.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Value = serde_json::from_str(json).unwrap();
    let waits = data["focuses"].as_array().unwrap().iter().map(|focus| &focus["wait"]);
    let lengths_ms =
        waits.filter_map(|wait| Some((wait["end"].as_u64()? - wait["start"].as_u64()?).div_ceil(1_000_000)));
    assert_eq!(lengths_ms.max(), Some(19));
}
