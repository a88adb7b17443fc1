//! A page says no more than its data does.

use std::fs;

use proftool_tensor::{TensorView, dump_to_file};
use proftool_tests::{assert_contains, edit, scratch_copy};

use super::{Page, list, runs};
use crate::diagnosis::script::mpi_trace;
use crate::planted::sample;

#[test]
fn only_a_whole_and_balanced_run_is_green() {
    let even = "work@0-1000 MPI_Allreduce@1000-1010/all";
    assert_eq!(Page::of(mpi_trace(&[even, even], &[]).path(), &[]).tones(), ["good"]);
    assert_eq!(Page::of(mpi_trace(&["work@0-1000"], &[]).path(), &[]).tones(), ["neutral"]);
    let unmatched = "work@0-1000 MPI_Allreduce@1000-2000";
    let page = Page::of(mpi_trace(&[unmatched, unmatched], &[]).path(), &[]);
    assert!(!page.tones().contains(&"good") && page.html.contains("Not measured"));
}

#[test]
fn a_cut_run_is_neither_faster_nor_slower_than_the_whole() {
    let (whole, cut) = (sample(), scratch_copy(&sample()));
    for rank in 0..4 {
        edit(&cut.path().join(format!("traces/{rank}.evt")), |bytes| bytes.truncate(bytes.len() / 2));
    }
    for (new, base) in [(&*whole, cut.path()), (cut.path(), &*whole)] {
        let page = Page::of(new, &[&"--base", &base]);
        assert_contains(&page.html, &["No verdict", "cut off or partial"]);
        assert!(!page.sections().contains(&"comparison") && !page.tones().contains(&"good"));
    }
}

#[test]
fn a_missing_rank_is_said_beside_the_blame() {
    let folder = tempfile::tempdir().unwrap();
    let run = runs::training(folder.path(), 4, 300);
    fs::remove_file(run.join("rank3.json")).unwrap();
    assert_contains(&Page::of(&run, &[]).html, &["Missing ranks", "so the cause may lie there"]);
}

#[test]
fn runs_of_different_sizes_scale_and_have_no_colours() {
    let folder = tempfile::tempdir().unwrap();
    let [two, four] = [2, 4].map(|ranks| runs::training(folder.path(), ranks, 0));
    let page = Page::of(&four, &[&"--base", &two, &"--weak"]);
    assert_eq!(page.tones()[0], "neutral");
    let sheets = page.blocks("comparison", "sheet");
    assert!(sheets.iter().flat_map(|sheet| list(&sheet["rows"])).all(|row| row["isNotable"] == false));
    assert_contains(&page.html, &["From 2 to 4 ranks, the scaled speed-up is 2.00"]);
}

#[test]
fn tensors_that_were_not_compared_or_are_nan_in_both_runs_are_no_all_clear() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = runs::dumps(folder.path());
    let same = Page::of(&bad, &[&"--base", &bad]);
    assert!(same.html.contains("NaN in both runs") && !same.tones().contains(&"good"));

    let full = runs::with_second_iteration(&good, &bad);
    let partial = Page::of(&good, &[&"--base", &full]);
    assert_contains(&partial.html, &["Not examined", "iteration 1"]);
    assert_eq!(partial.tones(), ["fault"]);
    let part = Page::of(&full, &[&"--step", &"0"]);
    assert_contains(&part.html, &["Only iteration 0 was read", "<dt>Only</dt>"]);
    assert_eq!(part.tones(), ["neutral"]);
    assert_contains(&Page::of(&good, &[&"--base", &good, &"--rtol=0.5"]).html, &["<dd>rtol 0.5</dd>"]);
}

#[test]
fn of_many_tensors_each_that_differs_or_lacks_a_partner_is_on_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let [base, new] = ["base", "new"].map(|side| folder.path().join(side));
    let save = |side: &std::path::Path, name: &str, values: &[f32]| {
        fs::create_dir_all(side).unwrap();
        dump_to_file(side.join(name), TensorView::new(values, &[values.len()])).unwrap();
    };
    for number in 0..6_100 {
        save(&base, &format!("t{number}"), &[1.0]);
        save(&new, &format!("t{number}"), &[2.0]);
    }
    save(&base, "gone", &[1.0]);
    save(&base, "wider", &[1.0]);
    save(&new, "wider", &[1.0, 2.0]);
    let page = Page::of(&new, &[&"--base", &base]);
    let points = list(&page.data["tensors"]["points"]);
    let texts = |status: &str| page.tensor_texts(points.iter().position(|point| point[1] == status).unwrap());
    let gone = &page.data["tensors"]["unmatched"]["rows"][0]["entries"];
    assert_eq!((points.len(), [0, 1].map(|at| gone[at][0].as_str().unwrap())), (6_101, ["gone.npy", "base"]));
    assert_eq!(texts("shape")[3], "float32[1] → float32[2]");
}
