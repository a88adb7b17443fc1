//! Finds the groups of the collectives that name none: graph replays, direct calls into NCCL, and gloo's.
//!
//! The headers list the groups that there are. Where a rank is in several, a collective belongs to the one whose
//! members are all in a collective of that kind at that time. One that fits none, or two equally, is left unmatched.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{CollectiveKind, Group, GroupId, Problems};
use rustc_hash::FxHashMap;

use super::timing::{MIN_ROUNDS, SAMPLE_SIZE, Spread, Stay, TOGETHER_NS, nearest_end};
use super::{Exchange, Groups};
use crate::problems::kinds;

kinds! {
    AMBIGUOUS_GROUP = minor(
        "ambiguous_group",
        "collectives name no group, and their times do not tell which it is, so no waiting in them is counted or blamed",
        "give the traces of all ranks, from hosts whose clocks agree, or record some steps without graphs"
    );
}

/// Keys that are made here lie above a writer's sequence numbers, and below those of aligned rounds.
const FIRST_KEY: u64 = 1 << 61;
/// The share of a kernel's runs on a stream that must fit a group for that to be no chance. One kernel may serve
/// a few groups in turn.
const MIN_SHARE_ON_DEVICE: f64 = 0.25;
/// A thread of gloo serves one group, and threads meet by chance more often, as only their overlap counts.
const MIN_SHARE_ON_HOST: f64 = 0.67;
/// The share that makes ranks a group although no header lists it.
const MIN_SHARE_UNLISTED: f64 = 0.9;
/// Two groups whose shares are nearer than this fit equally well.
const EQUAL_SHARES: f64 = 0.1;
/// A lag is steady if it scatters by one part in so many of what it is compared with.
const STEADY_PARTS: u64 = 20;

/// A group that a header lists.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StatedGroup {
    pub(crate) name: String,
    pub(crate) ranks: Vec<u32>,
    /// Whether its backend runs collectives on the host, and whether on a device.
    pub(crate) serves_host: bool,
    pub(crate) serves_device: bool,
}

/// The collectives of one kind that name no group, on hosts or on devices.
struct Family<'a> {
    exchanges: &'a [Exchange],
    is_on_host: bool,
    /// Whether the members leave together. Threads are descheduled, and some kinds let a member go early.
    end_together: bool,
    /// The positions of each rank's exchanges, in the order of their ends.
    ranks: BTreeMap<u32, Vec<usize>>,
}

/// A group that the collectives may belong to.
struct Candidate {
    id: GroupId,
    /// Its members that have such collectives, in order.
    present: Vec<u32>,
}

/// The collectives that fit a candidate.
struct Fit<'a> {
    candidate: &'a Candidate,
    /// Each has an exchange for each present member.
    meetings: Vec<Vec<usize>>,
    /// The part of the first member's collectives that they are.
    share: f64,
}

/// What an exchange was found to be part of.
#[derive(Clone, Copy)]
enum Found {
    /// The group's collectives are left to be matched by their order.
    Group(GroupId),
    /// The position of the fit that has it, and what all members of its meeting have as their key.
    Meeting {
        group: GroupId,
        fit: usize,
        first_member: usize,
    },
    Ambiguous,
}

/// The exchanges are in the order of rank and time.
pub(super) fn recover(
    exchanges: &mut [Exchange],
    stated: &BTreeSet<StatedGroup>,
    groups: &mut Groups,
    problems: &mut Problems,
) {
    let (mut families, mut named) = (BTreeMap::<_, BTreeMap<u32, Vec<usize>>>::new(), BTreeSet::new());
    for (index, exchange) in exchanges.iter().enumerate().filter(|(_, exchange)| exchange.is_collective()) {
        let (collective, group) = (exchange.collective, groups.get(exchange.collective.group));
        if group.name.is_empty() && group.ranks.is_empty() {
            let ranks = families.entry((collective.kind, exchange.is_on_host)).or_default();
            ranks.entry(exchange.rank).or_default().push(index);
        } else {
            named.insert((exchange.is_on_host, collective.group));
        }
    }
    for ((kind, is_on_host), mut ranks) in families {
        use CollectiveKind::*;
        ranks.values_mut().for_each(|own| own.sort_by_key(|&index| exchanges[index].stay.end));
        let end_together = !is_on_host && matches!(kind, AllReduce | AllGather | ReduceScatter | Barrier);
        let family = Family { exchanges, is_on_host, end_together, ranks };
        // Of groups with the same members, one that other collectives name is the likeliest.
        let mut known =
            Vec::from_iter(named.iter().filter(|(side, _)| *side == is_on_host).map(|&(_, id)| id));
        let listed = stated.iter().filter(|it| if is_on_host { it.serves_host } else { it.serves_device });
        known.extend(listed.map(|it| groups.id(&Group::new(&it.name, it.ranks.clone()))));
        let found = family.assign(&known, groups);
        let ids =
            if kind == SendReceive { family.without_stages(&found, groups) } else { FxHashMap::default() };
        let shown = |group| ids.get(&group).copied().unwrap_or(group);

        let mut ambiguous = BTreeMap::<u32, u64>::new();
        for (index, found) in found {
            let Exchange { collective, rank, .. } = &mut exchanges[index];
            match found {
                Found::Group(group) => collective.group = shown(group),
                Found::Meeting { group, first_member, .. } => {
                    (collective.group, collective.key) =
                        (shown(group), Some(FIRST_KEY + first_member as u64));
                }
                Found::Ambiguous => {
                    // In a group that no other rank has, it is counted and never matched.
                    collective.group = groups.id(&Group::new(format!("unknown, of rank {rank}"), Vec::new()));
                    *ambiguous.entry(*rank).or_default() += 1;
                }
            }
        }
        for (rank, count) in ambiguous {
            problems.add(AMBIGUOUS_GROUP, || format!("{count} of kind {} on rank {rank}", kind.name()));
        }
    }
}

impl Family<'_> {
    /// What the exchanges are part of. Those that it leaves out stay in the one group of all ranks.
    fn assign(&self, known: &[GroupId], groups: &mut Groups) -> BTreeMap<usize, Found> {
        let mut candidates = self.candidates(known, groups);
        if candidates.len() <= 1 {
            let unlisted = Vec::from_iter(self.unlisted_groups().iter().map(|group| groups.id(group)));
            if !unlisted.is_empty() {
                candidates = self.candidates(&unlisted, groups);
            }
        }
        let mut found = BTreeMap::new();
        let mut choices = FxHashMap::<u32, usize>::default();
        candidates.iter().flat_map(|it| &it.present).for_each(|&rank| *choices.entry(rank).or_default() += 1);
        let is_only_choice = |it: &Candidate| it.present.iter().all(|rank| choices[rank] == 1);
        // Rounds that differ in length and yet keep their lag show one group, whatever its clocks say.
        self.take_whole(&candidates, &mut found, |it| {
            is_only_choice(it) || self.keeps_lags(it, |rounds| rounds.scatter)
        });
        self.take_meetings(&candidates, &mut found);
        // Where nothing meets at all, the clocks may be wrong.
        self.take_whole(&candidates, &mut found, |it| {
            self.keeps_lags(it, |rounds| rounds.median.unsigned_abs())
        });
        if !candidates.is_empty() {
            self.ranks.values().for_each(|own| self.settle_the_rest(own, &mut found));
        }
        found
    }

    /// A group of sends and receives is taken for a pipeline, whose stages are not compared. But three or more
    /// members with equally many run an all-to-all or a ring. Each such group gets a stand-in that lists no ranks.
    fn without_stages(
        &self,
        found: &BTreeMap<usize, Found>,
        groups: &mut Groups,
    ) -> FxHashMap<GroupId, GroupId> {
        let used = BTreeSet::from_iter(found.values().filter_map(|found| match *found {
            Found::Group(group) | Found::Meeting { group, .. } => Some(group),
            Found::Ambiguous => None,
        }));
        let stand_in = |id| {
            let Group { name, ranks, .. } = groups.get(id);
            let counts =
                BTreeSet::from_iter(ranks.iter().filter_map(|rank| self.ranks.get(rank)).map(Vec::len));
            let name =
                (ranks.len() > 2 && counts.len() == 1).then(|| format!("{name}, with rank {}", ranks[0]))?;
            Some((id, groups.id(&Group::new(name, Vec::new()))))
        };
        used.into_iter().filter_map(stand_in).collect()
    }

    /// The groups with distinct members that could hold these collectives, the largest first.
    fn candidates(&self, known: &[GroupId], groups: &Groups) -> Vec<Candidate> {
        let (mut seen, mut candidates) = (BTreeSet::new(), Vec::new());
        for &id in known {
            let members = &groups.get(id).ranks;
            if members.len() > 1 && seen.insert(members) {
                let present =
                    BTreeSet::from_iter(members.iter().copied().filter(|rank| self.ranks.contains_key(rank)));
                candidates.push(Candidate { id, present: present.into_iter().collect() });
            }
        }
        candidates.retain(|candidate| !candidate.present.is_empty());
        candidates.sort_by_key(|candidate| {
            (Reverse(candidate.present.len()), groups.get(candidate.id).ranks.len())
        });
        candidates
    }

    fn stays(&self, rank: u32) -> Vec<Stay> {
        self.ranks[&rank].iter().take(SAMPLE_SIZE).map(|&index| self.exchanges[index].stay).collect()
    }

    /// Whether all members have as many collectives, and leave them with lags that scatter far less than `scale`.
    fn keeps_lags(&self, candidate: &Candidate, scale: impl Fn(Spread) -> u64) -> bool {
        let [first, others @ ..] = &candidate.present[..] else { return false };
        !others.is_empty() && others.iter().all(|&other| self.keeps_lag(*first, other, &scale))
    }

    fn keeps_lag(&self, first: u32, second: u32, scale: impl Fn(Spread) -> u64) -> bool {
        let count = self.ranks[&first].len();
        if count <= MIN_ROUNDS || count != self.ranks[&second].len() {
            return false;
        }
        let (own, other) = (self.stays(first), self.stays(second));
        let scatter = Spread::of_lags(&own, &other).scatter;
        scatter < scale(Spread::of_rounds(&own)) / STEADY_PARTS
            && (!self.end_together || scatter <= TOGETHER_NS)
    }

    /// Gives all the collectives of its members to each candidate that `holds`, unless some are taken.
    fn take_whole(
        &self,
        candidates: &[Candidate],
        found: &mut BTreeMap<usize, Found>,
        holds: impl Fn(&Candidate) -> bool,
    ) {
        for candidate in candidates {
            let all = || candidate.present.iter().flat_map(|rank| &self.ranks[rank]);
            if !all().any(|index| found.contains_key(index)) && holds(candidate) {
                found.extend(all().map(|&index| (index, Found::Group(candidate.id))));
            }
        }
    }

    fn take_meetings(&self, candidates: &[Candidate], found: &mut BTreeMap<usize, Found>) {
        let is_open =
            |it: &&Candidate| it.present.len() > 1 && !found.contains_key(&self.ranks[&it.present[0]][0]);
        let mut fits = Vec::from_iter(candidates.iter().filter(is_open).map(|candidate| self.fit(candidate)));
        fits.retain(|fit| !fit.meetings.is_empty());
        let holds = |outer: &Fit<'_>, inner: &Fit<'_>| {
            inner.candidate.present.iter().all(|rank| outer.candidate.present.binary_search(rank).is_ok())
        };
        // The best fit goes first. But a group's collectives fit each group within it too, so it goes before those.
        let merit = |outer: &Fit<'_>| {
            fits.iter().filter(|it| holds(outer, it)).map(|it| it.share).fold(0.0, f64::max)
        };
        let mut order = Vec::from_iter(fits.iter().map(merit).enumerate());
        order.sort_by(|(_, left), (_, right)| right.total_cmp(left));
        for (position, _) in order {
            let fit = &fits[position];
            for meeting in &fit.meetings {
                if !meeting.iter().any(|index| found.contains_key(index)) {
                    let it =
                        Found::Meeting { group: fit.candidate.id, fit: position, first_member: meeting[0] };
                    found.extend(meeting.iter().map(|&index| (index, it)));
                    continue;
                }
                for index in meeting {
                    if let Some(&Found::Meeting { fit: rival, .. }) = found.get(index)
                        && (fits[rival].share - fit.share).abs() < EQUAL_SHARES
                        && !holds(&fits[rival], fit)
                    {
                        found.insert(*index, Found::Ambiguous);
                    }
                }
            }
        }
    }

    fn fit<'c>(&self, candidate: &'c Candidate) -> Fit<'c> {
        #[derive(Default)]
        struct Tally {
            tried: usize,
            meetings: Vec<Vec<usize>>,
        }
        let members = Vec::from_iter(candidate.present.iter().map(|rank| &self.ranks[rank][..]));
        let stay = |index: Option<&usize>| index.map(|&index| self.exchanges[index].stay);
        let from =
            members.iter().filter_map(|own| stay(own.first())).map(|stay| stay.start).max().unwrap_or(0);
        let until = members.iter().filter_map(|own| stay(own.last())).map(|stay| stay.end).min().unwrap_or(0);
        let mut tallies = BTreeMap::<_, Tally>::new();
        for &index in members[0] {
            let Exchange { lane, region, stay, .. } = self.exchanges[index];
            if stay.overlaps(Stay { start: from, end: until }) {
                let tally = tallies.entry((lane.part, lane.lane, region)).or_default();
                tally.tried += 1;
                tally.meetings.extend(self.meeting(index, &members[1..]));
            }
        }
        let least = if self.is_on_host { MIN_SHARE_ON_HOST } else { MIN_SHARE_ON_DEVICE };
        let tried: usize = tallies.values().map(|tally| tally.tried).sum();
        let likely =
            tallies.into_values().filter(|tally| tally.meetings.len() as f64 >= least * tally.tried as f64);
        let meetings = Vec::from_iter(likely.flat_map(|tally| tally.meetings));
        Fit { candidate, share: meetings.len() as f64 / tried.max(1) as f64, meetings }
    }

    /// The exchange at `first` with one of each of the `others`, if they can be one collective.
    fn meeting(&self, first: usize, others: &[&[usize]]) -> Option<Vec<usize>> {
        let stay = |index: usize| self.exchanges[index].stay;
        let own = stay(first);
        let (mut meeting, mut shared, mut last_end) = (vec![first], own, own.end);
        for other in others {
            let index = other[nearest_end(other, own.end, |&index| stay(index).end)?];
            let theirs = Some(stay(index)).filter(|theirs| theirs.overlaps(shared))?;
            shared = Stay { start: shared.start.max(theirs.start), end: shared.end.min(theirs.end) };
            last_end = last_end.max(theirs.end);
            meeting.push(index);
        }
        // The ends may differ by half the time that the transfer itself takes.
        let are_together = last_end.abs_diff(shared.end) <= TOGETHER_NS.max(shared.length() / 2);
        (are_together || !self.end_together).then_some(meeting)
    }

    /// Collectives before a rank's first meeting and after its last lack their partners because captures differ
    /// in length. They are of that meeting's group, and any others are ambiguous.
    fn settle_the_rest(&self, own: &[usize], found: &mut BTreeMap<usize, Found>) {
        let placed = |position: usize| match found.get(&own[position]) {
            Some(&Found::Meeting { group, fit, .. }) => Some((position, group, fit)),
            _ => None,
        };
        let (first, last) = ((0..own.len()).find_map(placed), (0..own.len()).rev().find_map(placed));
        for (position, &index) in own.iter().enumerate() {
            let edge = first.filter(|(at, ..)| position < *at).or(last.filter(|(at, ..)| position > *at));
            let alone = edge.map(|(_, group, fit)| Found::Meeting { group, fit, first_member: index });
            found.entry(index).or_insert(alone.unwrap_or(Found::Ambiguous));
        }
    }

    /// The sets of ranks that always meet each other, if they are several and no wrong clock explains that.
    fn unlisted_groups(&self) -> Vec<Group> {
        let (mut rest, mut sets) = (Vec::from_iter(self.ranks.keys().copied()), Vec::new());
        while let Some(&first) = rest.first() {
            let sample = &self.ranks[&first][..self.ranks[&first].len().min(SAMPLE_SIZE)];
            let meets_first = |other: &u32| {
                let met =
                    sample.iter().filter(|&&index| self.meeting(index, &[&self.ranks[other]]).is_some());
                met.count() as f64 >= MIN_SHARE_UNLISTED * sample.len() as f64
            };
            let (set, others): (Vec<u32>, Vec<u32>) = rest.iter().copied().partition(meets_first);
            if set.len() < 2 || sample.len() <= MIN_ROUNDS {
                return Vec::new();
            }
            sets.push(set);
            rest = others;
        }
        let stays = Vec::from_iter(sets.iter().map(|set| self.stays(set[0])));
        let drifts = |other: &Vec<Stay>| {
            let round_ns = Spread::of_rounds(&stays[0]).median.unsigned_abs();
            Spread::of_lags(&stays[0], other).scatter > round_ns / STEADY_PARTS
                && !super::rounds::are_staggered(&stays[0], other)
        };
        if !stays.iter().skip(1).any(drifts) {
            return Vec::new();
        }
        sets.into_iter().map(|ranks| Group::new("found by timing", ranks)).collect()
    }
}
