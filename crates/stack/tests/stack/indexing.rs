use proftool_stack::{Frame, StackTrace};

use crate::{lines_of, trace_of_lines};

#[test]
fn indices_count_from_either_end() {
    let trace = trace_of_lines(0..3);
    let lines = [isize::MIN, -4, -3, -1, 0, 2, 3, isize::MAX].map(|index| trace.get(index).map(Frame::line));
    assert_eq!(lines, [None, None, Some(0), Some(2), Some(0), Some(2), None, None]);
    assert_eq!(StackTrace::default().get(-1), None);
}

/// The expected lists are what Python gives for `list(range(6))[start:end:step]`.
#[test]
#[allow(clippy::reversed_empty_ranges, reason = "a negative end or step makes them meaningful")]
fn slices_follow_python() {
    let trace = trace_of_lines(0..6);
    let cases: [(_, &[u32]); 16] = [
        (trace.slice(..), &[0, 1, 2, 3, 4, 5]),
        (trace.slice(1..3), &[1, 2]),
        (trace.slice(-2..), &[4, 5]),
        (trace.slice(1..-3), &[1, 2]),
        (trace.slice(-99..2), &[0, 1]),
        (trace.slice(4..99), &[4, 5]),
        (trace.slice(5..1), &[]),
        (trace.slice(9..), &[]),
        (trace.slice_by(.., 2).unwrap(), &[0, 2, 4]),
        (trace.slice_by(.., -1).unwrap(), &[5, 4, 3, 2, 1, 0]),
        (trace.slice_by(4..1, -2).unwrap(), &[4, 2]),
        (trace.slice_by(1..4, -1).unwrap(), &[]),
        (trace.slice_by(99..-99, -3).unwrap(), &[5, 2]),
        (trace.slice_by(-99.., -1).unwrap(), &[]),
        (trace.slice_by(isize::MAX..isize::MIN, isize::MIN).unwrap(), &[5]),
        (StackTrace::default().slice_by(.., -1).unwrap(), &[]),
    ];
    for (case, (slice, expected)) in cases.iter().enumerate() {
        assert_eq!(lines_of(slice), *expected, "case {case}");
    }
    assert_eq!(trace.slice_by(.., 0), None);
}

#[test]
fn an_inclusive_end_is_kept() {
    let trace = trace_of_lines(0..4);
    assert_eq!(lines_of(&trace.slice(-2..=-1)), [2, 3]);
    assert_eq!(lines_of(&trace.slice(..=isize::MAX)), [0, 1, 2, 3]);
    assert_eq!(lines_of(&trace.slice_by(..=0, -1).unwrap()), [3, 2, 1, 0]);
}

#[test]
fn the_text_form_is_one_frame_a_line() {
    let trace = StackTrace::from(vec![Frame::new("f", 42, "g"), Frame::new("old.py", 7, "")]);
    assert_eq!(trace.to_string(), "File \"f\", line 42, in g\nFile \"old.py\", line 7, in ");
}
