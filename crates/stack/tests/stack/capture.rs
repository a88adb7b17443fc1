use std::hash::{BuildHasher, RandomState};
use std::thread;

use proftool_stack::{Frame, StackTrace};

use crate::lines_of;

#[test]
fn a_capture_runs_from_the_outermost_frame_to_its_caller() {
    let (trace, line) = (StackTrace::capture(), line!());
    let last = trace.last().unwrap();
    assert!(last.file().ends_with(file!()), "{trace}");
    assert!(last.function().ends_with("a_capture_runs_from_the_outermost_frame_to_its_caller"), "{trace}");
    assert_eq!(last.line(), line);
    assert!(
        !trace.iter().any(|frame| frame.file().contains("stack/src/") || frame.file().contains("backtrace-"))
    );
}

#[test]
fn two_captures_on_one_line_are_equal_and_hash_alike() {
    let (first, second) = (StackTrace::capture(), StackTrace::capture());
    let hasher = RandomState::new();
    assert!(first.len() > 1);
    for (a, b) in first.iter().zip(&second) {
        assert_eq!((a, hasher.hash_one(a)), (b, hasher.hash_one(b)));
    }
    assert_eq!((&first, hasher.hash_one(&first)), (&second, hasher.hash_one(&second)));
}

#[test]
fn captures_on_different_lines_differ_in_the_last_frame_only() {
    let first = StackTrace::capture();
    let second = StackTrace::capture();
    assert_ne!(first, second);
    assert_eq!(first.slice(..-1), second.slice(..-1));
    assert_eq!(first.last().unwrap().line() + 1, second.last().unwrap().line());
}

#[test]
fn different_frames_of_one_trace_are_unequal() {
    let trace = StackTrace::capture();
    assert_ne!(trace.get(0), trace.get(1));
    assert_ne!(trace.get(-1), trace.get(-2));
}

#[test]
fn each_field_counts_for_equality() {
    let frame = Frame::new("a.py", 1, "f");
    assert_eq!(frame, Frame::new("a.py", 1, "f"));
    for other in [Frame::new("b.py", 1, "f"), Frame::new("a.py", 2, "f"), Frame::new("a.py", 1, "g")] {
        assert_ne!(frame, other);
    }
    let tail = "/x".repeat(200);
    assert_ne!(Frame::new(format!("a{tail}"), 1, "f"), Frame::new(format!("b{tail}"), 1, "f"));
}

#[test]
fn inlined_calls_are_expanded_in_order() {
    #[inline(always)]
    fn inner() -> (StackTrace, u32) {
        (StackTrace::capture(), line!())
    }
    #[inline(always)]
    fn outer() -> ((StackTrace, u32), u32) {
        (inner(), line!())
    }
    let (((trace, inner_line), outer_line), line) = (outer(), line!());
    assert_eq!(lines_of(&trace.slice(-3..)), [line, outer_line, inner_line]);
}

#[test]
fn a_capture_at_the_caller_leaves_out_the_tracking_functions() {
    #[track_caller]
    fn helper() -> StackTrace {
        StackTrace::capture_caller()
    }
    #[track_caller]
    fn entry_point() -> StackTrace {
        helper()
    }
    let (through_library, direct) = (entry_point(), StackTrace::capture());
    assert_eq!(through_library, direct);
}

#[test]
fn deep_stacks_are_whole() {
    fn descend(depth: usize) -> StackTrace {
        std::hint::black_box(if depth == 0 { StackTrace::capture() } else { descend(depth - 1) })
    }
    assert_eq!(descend(1000).len(), descend(0).len() + 1000);
}

#[test]
fn threads_capture_and_resolve_at_once() {
    let shared = StackTrace::capture();
    let work = || (StackTrace::capture().last().unwrap().line() == line!(), shared.to_string());
    thread::scope(|scope| {
        for worker in [(); 8].map(|()| scope.spawn(work)) {
            assert_eq!(worker.join().unwrap(), (true, shared.to_string()));
        }
    });
}
