use proftool_trace::{
    Batch, CollectiveKind, CounterKind, Definitions, EventKind, LocationId, LocationKind, Outcome, Pass,
    Selection, run,
};

use super::*;
use crate::Options;

/// Lists each location as one line.
struct Listing<'a>(&'a Definitions);

impl Pass for Listing<'_> {
    type State = String;
    type Output = Vec<String>;

    fn wants(&self) -> Wants {
        Wants::ALL
    }

    fn begin(&self, location: LocationId) -> String {
        format!("{}:", self.0[location].name)
    }

    fn consume(&self, line: &mut String, batch: &Batch) {
        for event in batch.events() {
            *line += &match event.kind {
                EventKind::Enter(region) => format!(" {}@{}(", self.0[region].name, event.time),
                EventKind::Leave(_) => format!("){}", event.time),
                EventKind::Link(index) => format!("{:?}", batch.links()[index as usize]),
                EventKind::Attribute(index) => format!("{:?}", batch.attribute(index)),
                EventKind::Reading(index) => format!(" ={}", batch.readings()[index as usize].value),
                EventKind::Collective(index) => {
                    let Collective { kind, group, bytes, .. } = batch.collectives()[index as usize];
                    format!(" {} of {bytes} in {}", kind.name(), self.0[group].name)
                }
                _ => format!(" !{}", event.time),
            };
        }
    }

    fn finish(&self, line: String) -> Vec<String> {
        vec![line]
    }

    fn merge(&self, left: Vec<String>, right: Vec<String>) -> Vec<String> {
        [left, right].concat()
    }
}

fn new_store(memory_budget: u64, wants: Wants) -> Store {
    Store::new(&Budget::new(&Options { memory_budget, wants, ..Options::default() }))
}

fn add_track(store: &mut Store, name: &str, nesting: Nesting) -> TrackId {
    store.add_track(Location::new(name, LocationKind::Thread, Some(0)), nesting)
}

fn list(stores: impl IntoIterator<Item = Store>) -> (Definitions, Outcome<Vec<String>>) {
    let joined = Run::join("test", stores.into_iter().map(|store| store.seal().unwrap()).collect());
    let outcome = run(&joined, &Selection::default(), &Listing(&joined.definitions), &|_, _| {}).unwrap();
    (joined.definitions, outcome)
}

fn lanes_of(nesting: Nesting, spans: &[(&str, i64, i64)]) -> Outcome<Vec<String>> {
    let mut store = new_store(1 << 20, Wants::ALL);
    let track = add_track(&mut store, "t", nesting);
    for &(name, start, end) in spans {
        let region = store.region(name, RegionKind::Work);
        store.span(track, &Span::new(region, start, end));
    }
    list([store]).1
}

#[test]
fn a_span_that_overlaps_moves_to_a_lane_with_its_children() {
    let outcome = lanes_of(Nesting::Calls, &[("c", 6, 8), ("b", 5, 15), ("a", 0, 10), ("d", 15, 16)]);
    assert_eq!(outcome.output, ["t: a@0()10 d@15()16", "t (lane 2): b@5( c@6()8)15"]);
    assert_eq!(Vec::from_iter(outcome.problems.iter().map(|it| it.kind.name)), ["overlapping_spans"]);
}

#[test]
fn spans_of_a_flat_track_do_not_nest() {
    let outcome = lanes_of(Nesting::Flat, &[("a", 0, 10), ("b", 2, 4), ("c", 10, 12)]);
    assert_eq!(outcome.output, ["t: a@0()10 c@10()12", "t (lane 2): b@2()4"]);
}

#[test]
fn lanes_are_as_many_as_the_spans_that_overlap() {
    let spans = Vec::from_iter((0..1000).map(|start| ("a", start, start + 100)));
    let outcome = lanes_of(Nesting::Concurrent, &spans);
    assert_eq!((outcome.output.len(), outcome.coverage.records()), (100, 1000));
    assert!(outcome.problems.is_empty());
}

#[test]
fn the_budget_does_not_change_the_result() {
    let read = |budget| {
        let mut store = new_store(budget, Wants::ALL);
        let tracks = ["t", "u"].map(|name| add_track(&mut store, name, Nesting::Calls));
        for index in 0..30_000 {
            let region = store.region(["a", "b", "c"][index % 3], RegionKind::Work);
            let start = (index * 7919 % 10_007) as i64 * 10;
            let attributes = &[("index", Value::Integer(index as i64))];
            store.span(tracks[index % 2], &Span { attributes, ..Span::new(region, start, start + 15) });
        }
        list([store]).1.output
    };
    assert_eq!(read(0), read(1 << 30));
}

#[test]
fn unwanted_records_are_still_counted() {
    for (wants, expected) in [(Wants::ALL, "t: !0(\"k\", Text(\"v\")) =1.5"), (Wants::REGIONS, "t:")] {
        let mut store = new_store(0, wants);
        let track = add_track(&mut store, "t", Nesting::Calls);
        let name = store.region("mark", RegionKind::Annotation);
        let counter = store.add_counter(Counter::new("level", CounterKind::Level));
        store.readings(track, 9, &[(counter, 1.5)]);
        store.instant(track, 7, name, &[("k", Value::Text("v"))]);
        store.untimed_records = 3;
        let outcome = list([store]).1;
        assert_eq!((&*outcome.output[0], outcome.coverage.records()), (expected, 5));
    }
}

#[test]
fn a_launch_extends_its_step_and_completes_its_collective() {
    let mut store = new_store(1 << 20, Wants::ALL);
    let [host, device] = ["host", "device"].map(|name| add_track(&mut store, name, Nesting::Calls));
    let [call, kernel] = ["call", "kernel"].map(|name| store.region(name, RegionKind::Work));
    let group = store.group(Group::new("world", vec![0, 1]));
    let mut requested = Collective::new(CollectiveKind::AllToAll, group);
    requested.bytes = 8;
    let unnamed = store.group(Group::new("", Vec::new()));
    let collective = Some(Collective::new(CollectiveKind::SendReceive, unnamed));
    store.span(device, &Span { collective, links: &[Link::Execution(4)], ..Span::new(kernel, 30, 50) });
    store.link(host, 2, Link::Launch(4));
    store.span(host, &Span { requests: Some(requested), ..Span::new(call, 0, 5) });
    store.steps.push(Step { number: 1, rank: Some(0), span: 0..=10 });
    let (definitions, outcome) = list([store]);
    assert_eq!(outcome.output[0], "host: call@0(Launch(4))5");
    assert_eq!(outcome.output[1], "device: kernel@30(Execution(4) all_to_all of 8 in world)50");
    assert_eq!(definitions.steps[0].span, 0..=50);
}

#[test]
fn parts_share_regions_and_an_origin() {
    const EPOCH: i64 = 1_700_000_000_000_000_000;
    let (definitions, outcome) = list([(EPOCH, 30), (0, EPOCH + 10)].map(|(offset_ns, start)| {
        let mut store = new_store(0, Wants::ALL);
        let (track, region) =
            (add_track(&mut store, "t", Nesting::Calls), store.region("a", RegionKind::Work));
        store.span(track, &Span::new(region, start, start + 1));
        store.offset_ns = offset_ns;
        store
    }));
    assert_eq!(outcome.output, ["t: a@20()21", "t: a@0()1"]);
    assert_eq!((definitions.origin_epoch_ns, definitions.regions().len()), (Some(EPOCH + 10), 1));
}
