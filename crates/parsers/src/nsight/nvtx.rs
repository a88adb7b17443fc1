//! NVTX ranges: the operators of a framework, the user's own ranges, steps, and the calls into NCCL.

use std::collections::BTreeMap;

use proftool_trace::{Collective, CollectiveKind, Group, RegionId, RegionKind, Step, Value, Wants};
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::reader::{Lane, Reader, Work, text_or_string};
use super::tables::{Process, number, process_of};
use crate::Error;
use crate::meaning::{Category, Part, collective_kind, kind_of_call};
use crate::problems::kinds;
use crate::store::{Meaning, Span, Store};

kinds! {
    UNCLOSED_RANGE = note(
        "unclosed_range",
        "NVTX ranges were still open when the capture ended; they count until then, or not at all if their start is lost"
    );
}

const TABLE: &str = "NVTX_EVENTS";
/// The values of `eventType`.
const MARK: i64 = 34;
const NESTED_RANGE: i64 = 59;
const FREE_RANGE: i64 = 60;
/// What PyTorch adds to the name of an operator.
const COUNTERS: [&str; 5] = [", seq = ", ", stashed seq = ", ", op_id = ", ", sizes = ", ", input_op_ids = "];
/// How people name a step, in lower case and without its number.
const STEP_NAMES: [&str; 6] = ["step", "iter", "iteration", "trainstep", "trainingstep", "profilerstep"];

/// What all ranges of one name are.
#[derive(Clone, Copy)]
struct Name {
    region: RegionId,
    part: Part,
    is_step: bool,
    /// The number at the end of a step's name.
    number: Option<u64>,
}

/// The arguments that NCCL gives its ranges.
#[derive(Deserialize)]
struct Payload {
    #[serde(rename = "NCCL communicator ID")]
    communicator: u64,
    #[serde(rename = "Message size [bytes]", default)]
    bytes: u64,
    #[serde(rename = "Peer rank")]
    peer: Option<i64>,
}

#[derive(Default)]
struct Ranges {
    names: FxHashMap<String, Name>,
    /// The regions that are operators only if the framework marks none of its own.
    users: Vec<RegionId>,
    has_operators: bool,
    steps: BTreeMap<(Process, RegionId), Vec<StepRange>>,
}

/// A range that may be a step.
struct StepRange {
    start: i64,
    end: i64,
    number: Option<u64>,
}

impl Ranges {
    fn name(&mut self, text: &str, store: &mut Store) -> Name {
        let counted =
            text.match_indices(", ").find(|&(at, _)| COUNTERS.iter().any(|it| text[at..].starts_with(it)));
        let text = counted.map_or(text, |(at, _)| &text[..at]);
        if let Some(&known) = self.names.get(text) {
            return known;
        }
        let stem = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let letters = String::from_iter(stem.chars().filter(|c| c.is_alphanumeric())).to_lowercase();
        let is_step = STEP_NAMES.contains(&&*letters);
        let is_nccl = text.strip_prefix("nccl").is_some_and(|call| call.starts_with(char::is_uppercase));
        let (region, part) = if is_step {
            (
                store.region(stem.trim_end_matches(|c: char| !c.is_alphanumeric()), RegionKind::Annotation),
                Part::None,
            )
        } else if is_nccl {
            (store.region(text, RegionKind::Annotation), Part::Call(collective_kind(text)))
        } else if text.starts_with("MPI_") {
            (store.region(text, kind_of_call(text, RegionKind::Work)), Part::None)
        } else {
            let Meaning { region, part, .. } = Meaning::new(Category::Operator, text, store);
            let is_operator = text.contains("::") && counted.is_some();
            self.has_operators |= is_operator;
            self.users.extend(
                (!is_operator && store.region_mut(region).kind == RegionKind::Work).then_some(region),
            );
            (region, part)
        };
        let name = Name { region, part, is_step, number: text[stem.len()..].parse().ok() };
        self.names.insert(text.into(), name);
        name
    }
}

impl Reader<'_> {
    pub(super) fn read_nvtx(&mut self) -> Result<(), Error> {
        let (mut ranges, mut unclosed) = (Ranges::default(), Vec::new());
        let columns = "start end globalTid eventType text textId jsonText jsonTextId";
        let read = self.tables.each(TABLE, columns, |row| {
            let Some(kind @ (MARK | NESTED_RANGE | FREE_RANGE)) = number(row, 3) else {
                return self.store.untimed_records += 1;
            };
            let (Some(start), end, Some(thread)) = (number(row, 0), number(row, 1), number(row, 2)) else {
                return self.report_malformed(TABLE);
            };
            let text = Some(text_or_string(row, 4, self.strings))
                .filter(|text| !text.is_empty())
                .unwrap_or("<unnamed range>");
            // Such a range has the time of the profiler's exit, on another clock.
            if end == Some(start) && self.header.end.is_some_and(|last| start > last) {
                self.store.untimed_records += 1;
                return self.store.problems.add(UNCLOSED_RANGE, || format!("`{text}`"));
            }
            let track = self.thread(
                thread,
                if kind == FREE_RANGE { Lane::Ranges } else { Lane::Calls },
                Work::Ranges,
            );
            let name = ranges.name(text, self.store);
            match end {
                _ if kind == MARK => self.store.instant(track, start, name.region, &[]),
                None => {
                    self.store.problems.add(UNCLOSED_RANGE, || format!("`{text}`"));
                    unclosed.push((track, name.region, start));
                }
                Some(end) => {
                    let payload = serde_json::from_str::<Payload>;
                    let arguments = matches!(name.part, Part::Call(_))
                        .then(|| payload(text_or_string(row, 6, self.strings)).ok());
                    self.add_range(track, Span::new(name.region, start, end), name.part, arguments.flatten());
                    if name.is_step {
                        ranges.steps.entry((process_of(thread), name.region)).or_default().push(StepRange {
                            start,
                            end: end.max(start),
                            number: name.number,
                        });
                    }
                }
            }
        });
        unclosed.into_iter().for_each(|(track, region, start)| {
            self.store.span(track, &Span::new(region, start, self.last_time))
        });
        for &region in ranges.users.iter().filter(|_| ranges.has_operators) {
            self.store.region_mut(region).kind = RegionKind::Annotation;
        }
        self.choose_steps(ranges);
        read
    }

    fn add_range(
        &mut self,
        track: crate::store::TrackId,
        span: Span<'_>,
        part: Part,
        arguments: Option<Payload>,
    ) {
        self.last_time = self.last_time.max(span.end);
        let (mut requests, mut attributes) = (None, Vec::new());
        match (part, arguments) {
            (Part::Call(kind), Some(Payload { communicator, bytes, peer }))
                if kind != CollectiveKind::Other =>
            {
                let group = self.store.group(Group::new(format!("{communicator:#x}"), Vec::new()));
                requests.insert(Collective::new(kind, group)).bytes = bytes;
                if self.store.wants(Wants::DETAILS) {
                    attributes.push(("bytes", Value::Integer(bytes as i64)));
                    attributes.extend(peer.map(|peer| ("peer", Value::Integer(peer))));
                }
            }
            (Part::Request(kind) | Part::Operator(kind), _) => {
                requests = Some(Collective::new(kind, self.store.group(Group::new("", Vec::new()))));
            }
            _ => {}
        }
        self.store.span(track, &Span { requests, attributes: &attributes, ..span });
    }

    /// An optimizer's `step` lies within an `iteration`, so of several names the one with the most time counts.
    fn choose_steps(&mut self, ranges: Ranges) {
        let mut candidates = Vec::from_iter(ranges.steps);
        candidates.sort_by_key(|(_, steps)| {
            steps.iter().map(|it| u128::from(it.end.abs_diff(it.start))).sum::<u128>()
        });
        for ((process, _), mut steps) in candidates {
            steps.sort_by_key(|range| range.start);
            let step = |(position, StepRange { start, end, number })| Step {
                number: number.unwrap_or(position),
                rank: None,
                span: start..=end,
            };
            self.processes.entry(process).or_default().steps = (0..).zip(steps).map(step).collect();
        }
    }
}
