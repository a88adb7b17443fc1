use super::budget::{Demand, share_out};
use super::marks::{Mark, Marks};

#[test]
fn what_a_small_lane_does_not_need_goes_to_the_others() {
    let [plain, suspect] = [false, true].map(|is_suspect| move |amount| Demand { amount, is_suspect });
    assert_eq!(share_out(100, &[10, 500, 500].map(plain)), [10, 45, 45]);
    assert_eq!(share_out(90, &[plain(500), suspect(500)]), [10, 80]);
    assert_eq!(share_out(100, &[suspect(1), plain(0)]), [1, 0]);
}

#[test]
fn short_marks_are_joined_and_a_long_one_stays_exact() {
    let short =
        (0..1000).map(|at| Mark { start: 10 * at, end: 10 * at + 5, other: Some(at as u32 % 2), came: 0 });
    let long = Mark { start: 20_000, end: 30_000, other: Some(7), came: 29_000 };
    let Marks(joined) = Marks::new(short.chain([long]).collect(), 20);
    assert!(joined.len() <= 20, "{joined:?}");
    assert_eq!(joined.last(), Some(&(20_000 - 9_995, 10_000, 100, 7, 1000)));
    assert!(
        joined[..joined.len() - 1]
            .iter()
            .all(|&(_, _, percent, other, lead)| (percent, other, lead) == (50, -1, -1))
    );
}

#[test]
fn overlapping_marks_count_once() {
    let marks = [(5, 20), (0, 10), (6, 8)].map(|(start, end)| Mark { start, end, other: None, came: end });
    assert_eq!(Marks::new(marks.into(), 10).0, [(0, 10, 100, -1, 0), (0, 10, 100, -1, 0)]);
}
