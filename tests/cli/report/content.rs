//! What a page says, against what was planted.

use proftool_tests::{assert_contains, data};
use serde_json::{Value, json};

use super::runs::{self, HOSTILE};
use super::{Page, list, number};
use crate::diagnosis::script::mpi_trace;
use crate::planted::sample;

/// The start and end of each mark in one layer of a lane.
fn marks(lane: &Value, layer: usize) -> Vec<[u64; 2]> {
    let mut end = 0;
    let decode = |mark: &Value| {
        end += number(&mark[0]) + number(&mark[1]);
        [end - number(&mark[1]), end]
    };
    list(&lane["marks"][layer]).iter().map(decode).collect()
}

#[test]
fn the_planted_imbalance_is_the_first_finding_and_points_at_its_evidence() {
    let page = Page::of(&sample(), &[]);
    assert_eq!(page.sections(), ["findings", "timeline", "breakdown", "flame", "profile", "traffic"]);
    assert_contains(&page.html, &["Rank 2 holds up the other 3 ranks", "<code>MPI_Allreduce</code>"]);
    let focus = &page.data["focuses"][0];
    assert_eq!((&focus["rank"], page.region_name(&focus["region"])), (&2.into(), "compute"));
    let wait = &focus["wait"];
    assert_eq!(((number(&wait["end"]) - number(&wait["start"])) as f64 / 1e6).round(), 100.0);
    assert_eq!(page.lanes()[number(&wait["other"]) as usize]["rank"], 2);
    assert_contains(&page.html, &["Predicted gain", "<b>Try</b>", "<code>compute</code> on rank 2"]);
    assert_eq!(page.data["trace"]["traffic"]["cells"], json!([[0, 1, 5120, 5, 0], [2, 3, 320, 5, 0]]));

    let own = list(&page.data["trace"]["flames"]).iter().find(|flame| flame["rank"] == 2).unwrap();
    let heaviest =
        |at: usize| (page.region_name(&own["paths"][at][1]), number(&own["paths"][at][2]) / 10_000_000);
    assert_eq!((heaviest(0).0, heaviest(1)), ("main", ("compute", 150)));
}

#[test]
fn waits_and_the_critical_path_are_where_they_were_planted() {
    let scripts =
        ["work@0-100 MPI_Recv@100-510/recv:1:0 work@510-700", "work@0-500 MPI_Send@500-505/send:0:0"];
    let page = Page::of(mpi_trace(&scripts, &[]).path(), &[]);
    let [receiver, sender] = page.lanes() else { panic!("two lanes") };
    assert_eq!((marks(receiver, 0), marks(sender, 0)), (vec![[100_000, 500_000]], vec![]));
    assert_eq!((marks(sender, 2), marks(receiver, 2)), (vec![[0, 500_000]], vec![[500_000, 700_000]]));
    assert_eq!(receiver["marks"][0][0][3], 1, "it waits for the sender's lane");
}

#[test]
fn ranks_whose_clocks_disagree_leave_a_collective_together() {
    let page = Page::of(&data("otf2/eztrace-planted-skewed"), &[]);
    let first_leave = |lane: &Value| {
        let mut start = 0;
        let mut ends = list(&lane["calls"]).iter().filter_map(|call| {
            start += number(&call[0]);
            (page.region_name(&call[3]) == "MPI_Allreduce").then(|| start + number(&call[1]))
        });
        ends.next().unwrap()
    };
    let leaves: Vec<_> = page.lanes().iter().map(first_leave).collect();
    let offsets = || page.lanes().iter().map(|lane| lane["offset"].as_i64().unwrap());
    let skew = offsets().max().unwrap().abs_diff(offsets().min().unwrap());
    assert!(leaves.iter().max().unwrap() - leaves.iter().min().unwrap() < skew / 2, "{leaves:?}, {skew}");
    assert_eq!(page.sections().last(), Some(&"problems"));
}

#[test]
fn a_kineto_run_has_steps_and_no_heat_map_and_its_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    let page = Page::of(&runs::kineto(folder.path()), &[]);
    assert_eq!(page.sections(), ["findings", "timeline", "breakdown", "flame", "profile", "operators"]);
    let late = list(&page.data["focuses"]).iter().find(|focus| focus["rank"] == 1).unwrap();
    assert_eq!(page.region_name(&late["region"]), HOSTILE);
    let [_, compute, exposed, .., waiting] = list(&page.data["trace"]["breakdown"]["ranks"][0]["steps"][1])
    else {
        panic!("the times of a step")
    };
    assert_eq!([compute, exposed, waiting].map(number), [200_000, 500_000, 400_000]);
    assert_eq!(page.data["trace"]["timeline"]["active"], json!([0, 8_000_000]));
    assert_eq!(page.html.matches("</script>").count(), 2);
    assert!(!page.html.contains("<img") && !page.html.contains("<!--"));
}

#[test]
fn an_ascend_run_has_the_links_of_its_tables() {
    let folder = tempfile::tempdir().unwrap();
    let page = Page::of(&runs::ascend(folder.path()), &[]);
    let cells = list(&page.data["trace"]["traffic"]["cells"]).iter();
    let cells: Vec<_> = cells.map(|cell| [0, 1, 2, 4].map(|at| number(&cell[at]))).collect();
    assert_eq!(cells, [[0, 1, 2_000_000, 100_000], [1, 0, 2_000_000, 100_000]]);
    assert_contains(&page.html, &["Rank 1 holds up the other rank"]);
}

#[test]
fn a_base_adds_what_changed() {
    let [base, new] = ["solve@0-100 io@100-200", "solve@0-200 io@200-300"].map(|it| mpi_trace(&[it], &[]));
    let page = Page::of(new.path(), &[&"--base", &base.path()]);
    assert!(page.sections().starts_with(&["findings", "comparison"]));
    assert_contains(
        &page.html,
        &["Slower than the base", "+50.0%", "largest change is in <code>solve</code>"],
    );
    let solve = &page.blocks("comparison", "sheet")[0]["rows"][0];
    assert_eq!([1, 2].map(|at| &solve["entries"][at][1]), [100_000.0, 200_000.0]);
    assert_eq!(solve["isNotable"], true);
}

#[test]
fn dumps_show_the_first_difference_inf_and_nan_with_their_lines() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = runs::dumps(folder.path());
    let statuses = |page: &Page| -> Value {
        list(&page.data["tensors"]["points"]).iter().map(|point| point[1].clone()).collect()
    };
    let page = Page::of(&bad, &[&"--base", &good]);
    assert_eq!(page.sections(), ["findings", "tensors"]);
    assert_eq!(statuses(&page), json!(["equal", "close", "different", "inf", "nan"]));
    assert_eq!(page.data["tensors"]["points"][0][6], 0.0);
    assert_eq!(Vec::from_iter(list(&page.data["focuses"]).iter().map(|it| number(&it["tensor"]))), [2, 3, 4]);
    assert_contains(&page.html, &["First difference", "First Inf", "First NaN", "<pre>runs.rs:"]);
    assert!(page.tensor_texts(2)[2].starts_with(HOSTILE));
    assert!(!page.html.contains("<img"));

    let lenient = Page::of(&bad, &[&"--base", &good, &"--rtol", &"0.9"]);
    assert_eq!(statuses(&lenient)[2], "close");
    assert_eq!(statuses(&Page::of(&bad, &[])), json!(["finite", "finite", "finite", "inf", "nan"]));
    assert_contains(&Page::of(&good, &[&"--base", &good]).html, &["Every tensor agrees with the base"]);
}

#[test]
fn the_name_of_a_tensor_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = runs::archives(folder.path());
    let page = Page::of(&bad, &[&"--base", &good]);
    assert_contains(page.tensor_texts(0)[0], &[HOSTILE]);
    assert!(page.html.contains("First difference") && !page.html.contains("<img"));
}

#[test]
fn a_selection_with_no_events_leaves_every_view_out() {
    let page = Page::of(&sample(), &[&"--start", &"1h"]);
    assert_eq!(page.sections(), ["findings", "problems"]);
    assert_contains(&page.html, &["empty_selection", "Nothing to judge"]);
}
