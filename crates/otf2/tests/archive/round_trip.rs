//! What is written is read back, across chunk boundaries and at the edges of the integer encodings.

use std::ops::ControlFlow;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use proftool_otf2::*;

use crate::{SMALLEST_CHUNK, create};

/// Values on either side of each change in width, of zero and of the sign.
fn edge() -> impl Strategy<Value = u64> {
    let near_a_power = (0..=8u32, -2..=1i64)
        .prop_map(|(bytes, step)| 1u64.unbounded_shl(8 * bytes).wrapping_add_signed(step));
    prop_oneof![4 => near_a_power, 1 => Just(1 << 63), 1 => Just(1 << 31), 1 => any::<u64>()]
}

fn value() -> impl Strategy<Value = Value> {
    (0..10usize, edge()).prop_map(|(kind, bits)| {
        let integers = [
            (bits as u8).into(),
            (bits as i16).into(),
            (bits as u32).into(),
            (bits as i32).into(),
            bits.into(),
        ];
        let others = [
            (bits as i64).into(),
            (bits as f32).into(),
            (bits as f64).into(),
            LocationRef(bits).into(),
            Value::Other(Type(99), bits),
        ];
        [integers, others].concat()[kind]
    })
}

#[derive(Clone, Debug)]
struct Step {
    delay: u64,
    kind: u8,
    numbers: [u64; 3],
    attributes: Vec<Attribute>,
    strings: Vec<StringRef>,
    readings: Vec<MetricValue>,
}

impl Step {
    fn event(&self) -> Event<'_> {
        let [a, b, c] = self.numbers;
        match self.kind {
            0 => Event::Enter { region: RegionRef(a as u32) },
            1 => Event::Leave { region: RegionRef(a as u32) },
            2 => Event::MpiIsendComplete { request: a },
            3 => Event::MpiSend { receiver: a as u32, comm: CommRef(b as u32), tag: c as u32, length: a },
            4 => Event::ParameterInt { parameter: ParameterRef(a as u32), value: b as i64 },
            5 => Event::BufferFlush { stop_time: a },
            6 => Event::Metric { metric: MetricRef(a as u32), values: &self.readings },
            _ => Event::ProgramBegin { name: StringRef(a as u32), arguments: &self.strings },
        }
    }
}

fn step() -> impl Strategy<Value = Step> {
    let attributes = prop_oneof![3 => Just(Vec::new()), 1 => vec(value(), 1..60)];
    (0..3u64, 0..8u8, [edge(), edge(), edge()], attributes, 0..140usize).prop_map(
        |(delay, kind, numbers, values, count)| Step {
            delay,
            kind,
            numbers,
            attributes: (0..).map(AttributeRef).zip(values).collect(),
            strings: vec![StringRef(numbers[1] as u32); count],
            readings: [
                MetricValue::U64(numbers[1]),
                MetricValue::I64(numbers[2] as i64),
                MetricValue::F64(-0.5),
            ]
            .repeat(count / 2),
        },
    )
}

fn byte_order() -> impl Strategy<Value = ByteOrder> {
    prop_oneof![Just(ByteOrder::Little), Just(ByteOrder::Big)]
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    /// A filler ends just before the end of a read window or of a chunk, so the events straddle it.
    #[test]
    fn events(order in byte_order(), start in edge(), halves in 1..=2u64, gap in 40..400u64, steps in vec(step(), 1..40)) {
        let (folder, mut archive) = create(WriteOptions::new().byte_order(order));
        let mut writer = archive.event_writer(LocationRef(0)).unwrap();
        let filler = vec![7; (halves * SMALLEST_CHUNK / 2 - gap) as usize];
        let mut written = vec![(start, Event::Unknown { kind: 255, bytes: &filler }, &[][..])];
        for step in &steps {
            written.push((written[written.len() - 1].0.saturating_add(step.delay), step.event(), &step.attributes));
        }
        for &(time, event, attributes) in &written {
            writer.write_with_attributes(time, event, attributes).unwrap();
        }
        writer.finish().unwrap();
        archive.finish().unwrap();

        let archive = Archive::open(&folder).unwrap();
        let mut events = archive.events(LocationRef(0)).unwrap();
        for expected in &written {
            let record = events.next_event().unwrap().unwrap();
            prop_assert_eq!(&(record.time, record.event, record.attributes), expected);
        }
        prop_assert_eq!(events.next_event().unwrap(), None);

        let (mut events, mut expected) = (archive.events(LocationRef(0)).unwrap(), written.iter());
        let mut visit = |record: &EventRecord<'_>| {
            assert_eq!(Some(&(record.time, record.event, record.attributes)), expected.next());
            if record.time.is_multiple_of(2) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        while events.try_for_each(&mut visit).unwrap().is_break() {}
        prop_assert_eq!(expected.next(), None);
    }

    #[test]
    fn definitions(order in byte_order(), gap in 40..400usize, rows in vec((vec(edge(), 0..70), value(), vec(1..=255u8, 0..300)), 1..8)) {
        let mut written: Vec<Definition> = vec![def::StringDef { id: StringRef(0), text: Text(vec![b'x'; SMALLEST_CHUNK as usize - gap]) }.into()];
        for (members, value, text) in rows {
            let number = members.first().copied().unwrap_or(0);
            written.push(def::Group { members, flags: GroupFlags(number as u32), ..Default::default() }.into());
            written.push(def::LocationProperty { location: LocationRef(number), value, ..Default::default() }.into());
            written.push(def::MetricMember { exponent: number as i64, ..Default::default() }.into());
            written.push(def::StringDef { id: StringRef(number as u32), text: Text(text) }.into());
        }
        let (folder, mut archive) = create(WriteOptions::new().byte_order(order));
        written.iter().for_each(|definition| archive.define(definition.clone()).unwrap());
        archive.finish().unwrap();
        prop_assert!(Archive::open(&folder).unwrap().definitions().unwrap().all() == written);
    }
}
