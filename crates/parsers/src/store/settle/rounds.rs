//! Lines up captures that begin some rounds apart, so that the matching by order pairs the right calls.

use std::collections::BTreeMap;

use proftool_trace::{CollectiveKind, Direction};

use super::timing::{MIN_ROUNDS, SAMPLE_SIZE, Spread, Stay, nearest_end};
use super::{Exchange, Groups};

/// Keys that are made here lie above the sequence numbers that a writer gives.
const FIRST_KEY: u64 = 1 << 62;
/// Keeps a host's collectives apart from those of a device in the same group.
const HOST_KEYS: u64 = 1 << 60;
/// The tags of messages whose other end came before its rank's capture.
const LONE_SEND: u32 = 1;
const LONE_RECEIVE: u32 = 2;
/// Ranks leave a collective together if they do so within one part in so many of a round.
const PARTS_OF_ROUND: u64 = 10;
/// The share of paired calls that must overlap. A descheduled thread or a buffered send spoils a few.
const MIN_OVERLAPPING: f64 = 0.9;

/// The exchanges are in the order of rank and time.
pub(super) fn align(exchanges: &mut [Exchange], groups: &Groups) {
    align_collectives(exchanges, groups);
    align_messages(exchanges);
}

fn align_collectives(exchanges: &mut [Exchange], groups: &Groups) {
    let mut series = BTreeMap::<_, BTreeMap<u32, Vec<usize>>>::new();
    for (index, exchange) in exchanges.iter().enumerate().filter(|(_, exchange)| exchange.is_collective()) {
        let (collective, members) = (exchange.collective, &groups.get(exchange.collective.group).ranks);
        if collective.key.is_none() && collective.kind != CollectiveKind::SendReceive && members.len() != 1 {
            let seats = series.entry((collective.group, collective.kind, exchange.is_on_host)).or_default();
            seats.entry(exchange.rank).or_default().push(index);
        }
    }
    for (&(group, kind, is_on_host), seats) in &series {
        let stays = Vec::from_iter(seats.values().map(|seat| stays_of(exchanges, seat.iter().copied())));
        let Some(reference) = stays.iter().max_by_key(|stays| stays.len()) else { continue };
        let lates = Vec::from_iter(stays.iter().map(|stays| rounds_late(reference, stays)));
        if lates.iter().all(|&late| late == 0) && !series.contains_key(&(group, kind, !is_on_host)) {
            continue;
        }
        let earliest = lates.iter().copied().min().unwrap_or(0);
        let first_key = FIRST_KEY + if is_on_host { HOST_KEYS } else { 0 };
        for (seat, late) in seats.values().zip(lates) {
            for (key, &index) in (first_key + late.abs_diff(earliest) as u64..).zip(seat) {
                exchanges[index].collective.key = Some(key);
            }
        }
    }
}

/// One end of a message: the position of its exchange, and its own in that.
type End = (usize, usize);

#[derive(Default)]
struct Channel {
    sends: Vec<End>,
    receives: Vec<End>,
}

fn align_messages(exchanges: &mut [Exchange]) {
    let mut channels = BTreeMap::<_, Channel>::new();
    for (index, exchange) in exchanges.iter().enumerate() {
        for (position, message) in exchange.messages.iter().enumerate() {
            let (own, peer, group) = (Some(exchange.rank), message.peer, message.communicator);
            match message.direction {
                Direction::Send => {
                    channels.entry((own, peer, group)).or_default().sends.push((index, position))
                }
                Direction::Receive => {
                    channels.entry((peer, own, group)).or_default().receives.push((index, position))
                }
            }
        }
    }
    for Channel { sends, receives } in channels.into_values() {
        let stays = |ends: &[End]| stays_of(exchanges, ends.iter().map(|&(index, _)| index));
        let late = rounds_late(&stays(&sends), &stays(&receives));
        let (early, tag) = if late > 0 { (sends, LONE_SEND) } else { (receives, LONE_RECEIVE) };
        for &(index, position) in &early[..late.unsigned_abs()] {
            exchanges[index].messages[position].tag = tag;
        }
    }
}

fn stays_of(exchanges: &[Exchange], indices: impl Iterator<Item = usize>) -> Vec<Stay> {
    indices.map(|index| exchanges[index].stay).collect()
}

/// The rounds by which `second` begins after `first`, or less than 0 if it begins before.
fn rounds_late(first: &[Stay], second: &[Stay]) -> isize {
    match (missed_rounds(first, second), missed_rounds(second, first)) {
        (Some(missed), _) => missed as isize,
        (_, missed) => -(missed.unwrap_or(0) as isize),
    }
}

/// The calls at the start of `early` that `late` lacks, if that explains their times as well as a wrong clock does.
fn missed_rounds(early: &[Stay], late: &[Stay]) -> Option<usize> {
    let missed = nearest_end(early, late.first()?.end, |stay| stay.end).filter(|&missed| missed > 0)?;
    let pairs = || early[missed..].iter().zip(late).take(SAMPLE_SIZE);
    let overlapping = pairs().filter(|(early, late)| early.overlaps(**late)).count();
    let (shifted, unshifted) = (Spread::of_lags(&early[missed..], late), Spread::of_lags(early, late));
    let round_ns = Spread::of_rounds(early).median.unsigned_abs();
    let do_meet = overlapping as f64 >= MIN_OVERLAPPING * pairs().count() as f64
        && shifted.median.unsigned_abs() <= round_ns / PARTS_OF_ROUND;
    // A wrong clock gives the same lag in every round, however the rounds differ in length.
    let is_no_clock = shifted.scatter <= unshifted.scatter;
    // With equal counts, a wrong clock is likelier than one or two chance meetings.
    let has_evidence = pairs().count() >= MIN_ROUNDS || early.len() != late.len();
    (do_meet && is_no_clock && has_evidence).then_some(missed)
}

/// Whether these are the same collectives, in captures that begin some rounds apart.
pub(super) fn are_staggered(first: &[Stay], second: &[Stay]) -> bool {
    rounds_late(first, second) != 0
}
