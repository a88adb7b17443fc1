//! Arrows, nesting and repeatability, as Chrome JSON shows them.

use std::fs;

use proftool_export::Options;
use proftool_trace::{Direction, Link, LocationKind, Message, Request};
use serde_json::Value;

use crate::script::{Act, Script, jumble};

fn events(script: &Script, options: &Options) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.json");
    script.write(&path, options);
    serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["traceEvents"]
        .as_array()
        .unwrap()
        .clone()
}

/// The nanoseconds at which each arrow starts and ends.
fn arrows(script: &Script, options: &Options) -> Vec<(u64, u64)> {
    let events = events(script, options);
    let of_phase = |phase: &'static str| events.iter().filter(move |event| event["ph"] == phase);
    assert_eq!(of_phase("s").count(), of_phase("f").count());
    let ns = |event: &Value| (event["ts"].as_f64().unwrap() * 1e3).round() as u64;
    let end_of =
        |start: &Value| of_phase("f").find(|end| (&end["id"], &end["cat"]) == (&start["id"], &start["cat"]));
    let mut arrows: Vec<_> = of_phase("s").map(|start| (ns(start), ns(end_of(start).unwrap()))).collect();
    arrows.sort_unstable();
    arrows
}

fn send(tag: u32) -> Act {
    Act::Message(Message::new(Direction::Send, Some(1), 0, tag, 8))
}

fn receive(tag: u32, request: Option<u64>) -> Act {
    let mut message = Message::new(Direction::Receive, Some(0), 0, tag, 8);
    message.request = request;
    Act::Message(message)
}

fn two_ranks(sender: Vec<(i64, Act)>, receiver: Vec<(i64, Act)>) -> Script {
    Script::new().with(0, LocationKind::Thread, sender).with(1, LocationKind::Thread, receiver)
}

#[test]
fn receives_match_in_the_order_of_posting_and_by_tag() {
    let posted = |request| Act::Request(Request::ReceivePosted(request));
    let script = two_ranks(
        vec![(0, send(1)), (1, send(2)), (2, send(1)), (3, send(9))],
        vec![
            (4, posted(7)),
            (5, posted(8)),
            (6, receive(1, Some(8))),
            (7, receive(1, Some(7))),
            (8, receive(2, None)),
        ],
    );
    assert_eq!(arrows(&script, &Options::default()), [(0, 7), (1, 8), (2, 6)]);
}

#[test]
fn a_message_in_flight_at_a_cut_shifts_no_other() {
    let script = two_ranks(
        vec![(0, send(1)), (20, send(1)), (40, send(1))],
        vec![(30, receive(1, None)), (35, receive(1, None)), (60, receive(1, None))],
    );
    let mut options = Options::default();
    (options.selection.start_ns, options.selection.end_ns) = (Some(10), Some(50));
    assert_eq!(arrows(&script, &options), [(20, 35)]);
}

#[test]
fn a_graph_launch_points_at_each_kernel_that_is_written() {
    let call =
        |start, end, link| [(start, Act::Enter("call")), (start, Act::Link(link)), (end, Act::Leave("call"))];
    let host = [call(0, 9, Link::Launch(5)), call(10, 19, Link::Launch(6))];
    let device = [
        call(20, 21, Link::Execution(5)),
        call(30, 39, Link::Execution(5)),
        call(40, 49, Link::Execution(7)),
    ];
    let script = Script::new().with(0, LocationKind::Thread, host.concat()).with(
        0,
        LocationKind::Stream,
        device.concat(),
    );
    let mut options = Options::default();
    assert_eq!(arrows(&script, &options), [(0, 20), (0, 30)]);
    options.min_duration_ns = 2;
    assert_eq!(arrows(&script, &options), [(0, 30)]);
}

#[test]
fn a_parent_comes_before_a_child_of_the_same_extent() {
    use Act::{Enter, Leave};
    let acts =
        vec![(-7, Enter("outer")), (-7, Enter("inner")), (1001, Leave("inner")), (1001, Leave("outer"))];
    let events = events(&Script::new().with(0, LocationKind::Thread, acts), &Options::default());
    let calls = events.iter().filter(|event| event["ph"] == "X");
    let calls: Vec<_> =
        calls.map(|call| format!("{} {} {}", call["name"], call["ts"], call["dur"])).collect();
    assert_eq!(calls, [r#""outer" 0 1.008"#, r#""inner" 0 1.008"#]);
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_threads() {
    let add =
        |script: Script, seed| script.with(seed as u32 % 2, LocationKind::Thread, jumble(seed, 6000 >> seed));
    let (script, folder) = ((0..6).fold(Script::new(), add), tempfile::tempdir().unwrap());
    for name in ["a.json", "a.pftrace", "a.folded", "a.svg", "a.pb.gz"] {
        let [alone, together] = [1, 4].map(|threads| {
            let path = folder.path().join(threads.to_string()).join(name);
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| script.write(&path, &Options::default()));
            fs::read(path).unwrap()
        });
        assert!(alone == together && alone.len() > 100, "{name}");
    }
    assert!(!arrows(&script, &Options::default()).is_empty());
}
