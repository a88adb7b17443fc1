//! Runs with more than a page can hold.

use super::{Page, list, number, runs};
use crate::diagnosis::script::mpi_trace;

#[test]
fn too_many_calls_are_summarised_with_no_time_lost_at_any_thread_count() {
    let folder = tempfile::tempdir().unwrap();
    let run = runs::crowded(folder.path(), 3, 25_000);
    let page = Page::of(&run, &[&"--threads", &"1"]);
    assert!(page.html == Page::of(&run, &[&"--threads", &"3"]).html);
    assert!(page.html.len() < 10_000_000);

    for lane in page.lanes() {
        let (calls, pieces) = (list(&lane["calls"]), list(&lane["strip"]["pieces"]));
        assert!(lane["callCount"] == 50_001 && calls.len() < 50_001);
        assert_eq!(page.region_name(&calls[calls.len() - 1][3]), "late");
        assert_eq!(pieces.iter().map(|piece| number(&piece[0])).sum::<u64>(), 50_000_000);
    }

    // `late` has half of the time, and begins after the exact tree is full.
    let flame = &page.data["trace"]["flames"][0];
    let heaviest = &flame["paths"][0];
    assert_eq!((&flame["isSampled"], page.region_name(&heaviest[1])), (&true.into(), "late"));
    assert!(number(&heaviest[2]).abs_diff(75_000_000) < 750_000, "{heaviest}");
    assert!(number(&flame["total"]).abs_diff(150_000_000) < 1_500_000);
}

#[test]
fn many_ranks_share_the_cells_of_the_heat_map() {
    let folder = tempfile::tempdir().unwrap();
    let page = Page::of(&runs::crowded(folder.path(), 300, 2), &[]);
    let traffic = &page.data["trace"]["traffic"];
    assert_eq!((page.lanes().len(), list(&traffic["blocks"]).len()), (300, 75));
    // Of four neighbours in a ring, three send within their block and one to the next.
    let cells = list(&traffic["cells"]);
    assert_eq!(cells.len(), 150);
    assert!(cells.iter().all(|cell| cell[2] == if cell[0] == cell[1] { 24 } else { 8 }));
}

#[test]
fn among_more_ranks_than_fit_the_late_one_and_its_waiter_are_kept() {
    let script =
        |rank| format!("work@0-{0} MPI_Allreduce@{0}-3010/all", if rank == 4_500 { 3000 } else { 1000 });
    let page = Page::of(mpi_trace(&Vec::from_iter((0..5_000).map(script)), &[]).path(), &[]);
    assert!(list(&page.data["trace"]["breakdown"]["ranks"]).iter().any(|row| row["rank"] == 4_500));
    assert_eq!(page.lanes()[number(&page.data["focuses"][0]["wait"]["other"]) as usize]["rank"], 4_500);
}
