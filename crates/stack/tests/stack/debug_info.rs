use proftool_stack::{DamageKind, DecodeError, Frame, GraphDebugInfo, GraphDebugInfoBuilder, StackTrace};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{lines_of, trace_of_lines};

fn reload(builder: &GraphDebugInfoBuilder) -> GraphDebugInfo {
    GraphDebugInfo::from_bytes(&builder.build().to_bytes()).unwrap()
}

fn keys(info: &GraphDebugInfo) -> Vec<&str> {
    info.iter().map(|(key, _)| key).collect()
}

/// A length-delimited field, of under 128 bytes.
fn nested(field: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[field << 3 | 2, body.len() as u8], &body[..]].concat()
}

fn fixed(field: u8, value: u64) -> Vec<u8> {
    [&[field << 3 | 1], &value.to_le_bytes()[..]].concat()
}

fn position(field: u8, file_index: u8, line: u8) -> Vec<u8> {
    nested(field, &[&[1 << 3, file_index, 2 << 3, line]])
}

fn name_to_id(key: &str, id: u64) -> Vec<u8> {
    nested(5, &[&nested(1, &[key.as_bytes()]), &fixed(2, id)])
}

/// Both forms, ids that are far apart and not packed, and a reference of each kind that leads nowhere.
fn mixed_message() -> Vec<u8> {
    let old = |key: &str, trace: &[&[u8]]| nested(2, &[&nested(1, &[key.as_bytes()]), &nested(2, trace)]);
    [
        old("both@f", &[&position(1, 0, 2), &position(1, 0, 1), &fixed(2, 7)]),
        name_to_id("both@f", u64::MAX),
        name_to_id("new@f", u64::MAX),
        name_to_id("lost@f", 5),
        nested(6, &[&fixed(1, u64::MAX), &nested(2, &[&fixed(2, 7), &fixed(2, 8), &fixed(2, 1 << 60)])]),
        nested(4, &[&fixed(1, 7), &position(2, 0, 70)]),
        nested(4, &[&fixed(1, 1 << 60), &position(2, 9, 90)]),
        nested(1, &[b"a.py"]),
        nested(15, &[b"a field of the future"]),
    ]
    .concat()
}

#[test]
fn three_accumulated_stacks_load_back() {
    let mut builder = GraphDebugInfoBuilder::new();
    let first_line = line!() + 1;
    builder.accumulate("func1", "node1", &StackTrace::capture());
    builder.accumulate("func2", "node2", &StackTrace::capture());
    builder.accumulate("func3", "node3", &StackTrace::capture());

    let info = reload(&builder);
    assert_eq!(keys(&info), ["node1@func1", "node2@func2", "node3@func3"]);
    for ((_, trace), line) in info.iter().zip(first_line..) {
        assert!(trace.last().unwrap().file().ends_with(file!()), "{trace}");
        assert_eq!(trace.last().unwrap().line(), line);
    }
}

#[test]
fn appending_adds_the_prefix_and_a_later_trace_replaces_an_earlier() {
    let mut builder = GraphDebugInfoBuilder::new();
    builder.accumulate("", "n", &trace_of_lines([1]));
    let earlier = builder.build();
    builder.append("outer", &earlier);
    builder.append("", &earlier);
    builder.accumulate("", "n", &trace_of_lines([2]));

    let info = reload(&builder);
    assert_eq!(keys(&info), ["n@", "n@@outer"]);
    assert_eq!(info.iter().map(|(_, trace)| lines_of(trace)).collect::<Vec<_>>(), [[2], [1]]);
}

#[test]
fn files_frames_and_traces_are_written_once() {
    let mut builder = GraphDebugInfoBuilder::new();
    builder.accumulate("f", "b", &trace_of_lines([5, 5]));
    builder.accumulate("f", "a", &trace_of_lines([5, 5]));
    let expected = [
        nested(1, &[b"model.py"]),
        nested(4, &[&fixed(1, 0), &nested(2, &[&[1 << 3, 0, 2 << 3, 5], &nested(4, &[b"forward"])])]),
        name_to_id("a@f", 0),
        name_to_id("b@f", 0),
        nested(6, &[&fixed(1, 0), &nested(2, &[&nested(2, &[&[0; 16]])])]),
    ];
    assert_eq!(builder.build().to_bytes(), expected.concat());
}

#[test]
fn equal_traces_share_their_memory() {
    let mut builder = GraphDebugInfoBuilder::new();
    for node in ["a", "b"] {
        builder.accumulate("f", node, &StackTrace::capture());
    }
    for info in [builder.build(), reload(&builder)] {
        assert!(std::ptr::eq(info.get("a@f").unwrap().frames(), info.get("b@f").unwrap().frames()));
    }
}

#[test]
fn the_old_form_wins_and_is_reversed_and_dangling_references_are_counted() {
    let info = GraphDebugInfo::from_bytes(&mixed_message()).unwrap();
    assert_eq!(keys(&info), ["both@f", "new@f"]);
    assert_eq!(lines_of(info.get("both@f").unwrap()), [1, 2]);
    let expected = [Frame::new("a.py", 70, ""), Frame::new("<UNKNOWN_FILE_NAME>", 90, "")];
    assert_eq!(info.get("new@f").unwrap().frames(), expected);

    let damage: Vec<_> =
        info.damage().iter().map(|damage| (damage.kind, damage.count, &*damage.first)).collect();
    let expected = [
        (DamageKind::MissingFile, 1, "9"),
        (DamageKind::MissingFrame, 1, "8"),
        (DamageKind::MissingTrace, 1, "lost@f"),
    ];
    assert_eq!(damage, expected);
}

#[test]
fn other_messages_are_errors() {
    let graph_def = [nested(1, &[&nested(1, &[b"x"])]), nested(2, &[&nested(1, &[b"function"])])].concat();
    for bytes in [graph_def, nested(9, &[b"unknown"]), nested(1, &[b"only a file"])] {
        assert!(matches!(GraphDebugInfo::from_bytes(&bytes), Err(DecodeError::NoTraces)));
    }
    let wrong_type = [nested(1, &[b"a.py"]), vec![1 << 3, 1]].concat();
    assert!(matches!(GraphDebugInfo::from_bytes(&wrong_type), Err(DecodeError::Malformed { offset: 7, .. })));
    assert!(reload(&GraphDebugInfoBuilder::new()).is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_traces_survive_a_round_trip(
        nodes in prop::collection::vec((".{0,3}", prop::collection::vec(("[a层]?", 0..3u32, "[fg]?"), 0..4)), 0..6)
    ) {
        let mut builder = GraphDebugInfoBuilder::new();
        for (node, frames) in nodes {
            let trace = frames.into_iter().map(|(file, line, function)| Frame::new(file, line, function)).collect();
            builder.accumulate("f", &node, &trace);
        }
        prop_assert_eq!(reload(&builder), builder.build());
    }

    #[test]
    fn a_corrupt_message_is_an_error_or_has_traces(at: Index, byte: u8) {
        let mut bytes = mixed_message();
        *at.get_mut(&mut bytes) = byte;
        if let Ok(info) = GraphDebugInfo::from_bytes(&bytes) {
            prop_assert!(GraphDebugInfo::from_bytes(&info.to_bytes()).unwrap().iter().eq(info.iter()));
            prop_assert!(!info.is_empty());
        }
    }
}

#[test]
fn a_cut_message_is_an_error_or_reports_damage() {
    let mut builder = GraphDebugInfoBuilder::new();
    for line in 1..4 {
        builder.accumulate("f", &format!("n{line}"), &trace_of_lines([9, line]));
    }
    let bytes = builder.build().to_bytes();
    for len in 1..bytes.len() {
        assert!(
            !GraphDebugInfo::from_bytes(&bytes[..len]).is_ok_and(|info| info.damage().is_empty()),
            "{len}"
        );
    }
}
