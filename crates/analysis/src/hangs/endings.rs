//! Where each rank stands at the end of a trace.
//!
//! Any trace may end inside a call, so that alone is no hang. A call *stalls* if it lasts far longer than the
//! others of its name, and either never returns or is a rank's last and lacks a member that was still traced.

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{
    Batch, CollectiveKind, Definitions, Direction, Error, EventKind, GroupId, LocationId, LocationKind, Pass,
    RegionId, RegionKind, Role, Selection, Source, Wants, run,
};
use rustc_hash::FxHashMap;

use super::JointCall;
use super::wait_for::{Stand, WaitFor};

/// No timeout is shorter, and nobody stops a job for a shorter wait.
const MIN_STALL_NS: u64 = 1_000_000_000;
/// A stall is this many times as long as the longest earlier call of its name, which jitter is not.
const STALL_FACTOR: u64 = 4;

#[derive(Clone, Default)]
struct Span {
    path: Vec<RegionId>,
    start_ns: i64,
    end_ns: i64,
    group: Option<GroupId>,
    /// The rank that it sends to.
    receiver: Option<u32>,
}

impl Span {
    fn length_ns(&self) -> u64 {
        self.end_ns.abs_diff(self.start_ns)
    }
}

/// What the end of one thread or stream shows.
#[derive(Default)]
struct Ending {
    rank: Option<u32>,
    open: Vec<RegionId>,
    /// The path of the region that was entered last is `open` and then these, backwards.
    left_since_enter: Vec<RegionId>,
    entered_ns: i64,
    end_ns: i64,
    /// The last communication call that is inside no other, and the end of the one before it.
    call: Span,
    is_in_call: bool,
    previous_end_ns: Option<i64>,
    /// The last region with none inside it that took as long as a stall.
    long_leaf: Option<Span>,
    /// The longest call of each name, apart from the last call.
    longest_ns: FxHashMap<RegionId, u64>,
    /// The number of collectives in each group, and the time of the last.
    collectives: FxHashMap<GroupId, (u64, i64)>,
    groups_of_calls: BTreeSet<(RegionId, GroupId)>,
    has_shut_down: bool,
    /// How many regions were never left.
    left_open: usize,
}

impl Ending {
    fn last_path(&self) -> Vec<RegionId> {
        self.open.iter().chain(self.left_since_enter.iter().rev()).copied().collect()
    }

    fn has_open_call(&self) -> bool {
        let open = self.last_path();
        !self.call.path.is_empty()
            && self.call.end_ns == self.end_ns
            && open[..self.left_open.min(open.len())].starts_with(&self.call.path)
    }
}

struct EndingPass<'a>(&'a Definitions);

impl Pass for EndingPass<'_> {
    type State = (LocationId, Ending);
    type Output = Vec<(LocationId, Ending)>;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, location: LocationId) -> Self::State {
        let is_counted = matches!(self.0[location].kind, LocationKind::Thread | LocationKind::Stream);
        (location, Ending { rank: self.0[location].rank.filter(|_| is_counted), ..Ending::default() })
    }

    fn consume(&self, (_, it): &mut Self::State, batch: &Batch) {
        for event in batch.events() {
            it.end_ns = event.time;
            match event.kind {
                EventKind::Enter(region) => {
                    it.open.push(region);
                    it.left_since_enter.clear();
                    it.entered_ns = event.time;
                    let (kind, role) = (self.0[region].kind, self.0[region].role);
                    it.has_shut_down |= role == Role::ShutDown;
                    let is_exchange = !matches!(role, Role::StartUp | Role::ShutDown | Role::Io);
                    if kind == RegionKind::Communication && is_exchange && !it.is_in_call {
                        if let Some(&previous) = it.call.path.last() {
                            let longest = it.longest_ns.entry(previous).or_default();
                            *longest = it.call.length_ns().max(*longest);
                            it.previous_end_ns = Some(it.call.end_ns);
                        }
                        it.call.path.clone_from(&it.open);
                        (it.call.start_ns, it.call.group, it.call.receiver) = (event.time, None, None);
                        it.is_in_call = true;
                    }
                }
                EventKind::Leave(_) => {
                    if it.left_since_enter.is_empty() && event.time.abs_diff(it.entered_ns) >= MIN_STALL_NS {
                        let (path, start_ns) = (it.open.clone(), it.entered_ns);
                        it.long_leaf = Some(Span { path, start_ns, end_ns: event.time, ..Span::default() });
                    }
                    if it.is_in_call && it.open.len() == it.call.path.len() {
                        (it.call.end_ns, it.is_in_call) = (event.time, false);
                    }
                    it.left_since_enter.extend(it.open.pop());
                }
                EventKind::Message(index) if it.is_in_call => {
                    let message = batch.messages()[index as usize];
                    it.call.receiver = message.peer.filter(|_| message.direction == Direction::Send);
                }
                EventKind::Collective(index) => {
                    let collective = batch.collectives()[index as usize];
                    if self.0[collective.group].is_team || collective.kind == CollectiveKind::SendReceive {
                        continue;
                    }
                    let (count, last_ns) = it.collectives.entry(collective.group).or_default();
                    (*count, *last_ns) = (*count + 1, event.time);
                    if let Some(&region) = it.call.path.last().filter(|_| it.is_in_call) {
                        it.call.group = Some(collective.group);
                        it.groups_of_calls.insert((region, collective.group));
                    }
                }
                _ => {}
            }
        }
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        vec![state]
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}

struct Endings<'a> {
    definitions: &'a Definitions,
    ranks: BTreeMap<u32, Vec<Ending>>,
    longest_ns: FxHashMap<RegionId, u64>,
}

/// The graph and the length of the stall, if any call stalls.
pub(super) fn wait_for(source: &dyn Source) -> Result<Option<(WaitFor, u64)>, Error> {
    let definitions = source.definitions();
    let outcome = run(source, &Selection::default(), &EndingPass(definitions), &|_, _| {})?;
    // A rank whose events are lost would seem to have stopped.
    if outcome.problems.iter().any(|problem| problem.kind.is_grave) {
        return Ok(None);
    }
    let left_open =
        BTreeMap::from_iter(outcome.coverage.locations.iter().map(|it| (it.location, it.left_open)));
    let mut endings = Endings { definitions, ranks: BTreeMap::new(), longest_ns: FxHashMap::default() };
    for (location, mut ending) in outcome.output {
        let Some(rank) = ending.rank.filter(|_| !ending.left_since_enter.is_empty()) else { continue };
        ending.left_open = left_open.get(&location).copied().unwrap_or(0);
        for (&region, &ns) in &ending.longest_ns {
            let longest = endings.longest_ns.entry(region).or_default();
            *longest = ns.max(*longest);
        }
        endings.ranks.entry(rank).or_default().push(ending);
    }
    Ok(if endings.ranks.len() > 1 { endings.open_calls().or_else(|| endings.timeouts()) } else { None })
}

impl Endings<'_> {
    fn is_stall(&self, call: &Span, length_ns: u64) -> bool {
        let usual_ns = call.path.last().and_then(|region| self.longest_ns.get(region)).copied().unwrap_or(0);
        length_ns >= MIN_STALL_NS.max(usual_ns.saturating_mul(STALL_FACTOR))
    }

    /// Calls that never return, while no rank gets any further with its communication.
    fn open_calls(&self) -> Option<(WaitFor, u64)> {
        let has_shut_down = |rank: &u32| self.ranks[rank].iter().any(|it| it.has_shut_down);
        let calls = BTreeMap::from_iter(
            self.ranks
                .iter()
                .filter(|(rank, _)| !has_shut_down(rank))
                .filter_map(|(&rank, endings)| Some((rank, endings.iter().find(|it| it.has_open_call())?))),
        );
        let all = || self.ranks.values().flatten();
        let last_progress = |it: &Ending| match it.has_open_call() {
            false if !it.call.path.is_empty() => Some(it.call.end_ns),
            _ => it.previous_end_ns,
        };
        let first_ns = calls.values().map(|it| it.call.start_ns).min()?;
        let quiet_since_ns = all().filter_map(last_progress).fold(first_ns, i64::max);
        let end_ns = all().map(|it| it.end_ns).max()?;
        let stalled_ns = |it: &Ending| end_ns.abs_diff(quiet_since_ns.max(it.call.start_ns));
        let longest_ns = self.longest_ns.values().copied().max().unwrap_or(0);
        if !calls.values().any(|it| self.is_stall(&it.call, stalled_ns(it)) && stalled_ns(it) > longest_ns) {
            return None;
        }

        let region_of = |rank: &u32| calls.get(rank).and_then(|it| it.call.path.last().copied());
        let is_collective = |region: &RegionId| self.definitions.collective_regions.contains(region);
        // A receive names its sender only when it ends. It may wait for any rank that still works or, if none
        // does, for any that is in such a call too.
        let ranks = || self.ranks.keys().copied();
        let mut senders =
            Vec::from_iter(ranks().filter(|rank| !calls.contains_key(rank) && !has_shut_down(rank)));
        if senders.is_empty() {
            senders.extend(ranks().filter(|rank| region_of(rank).is_some_and(|it| !is_collective(&it))));
        }
        let (mut graph, mut gates) = (self.all_outside(), BTreeMap::new());
        for (&rank, ending) in &calls {
            let region = region_of(&rank)?;
            let gate = match ending.call.receiver {
                _ if is_collective(&region) => {
                    // So does a collective name its group. It is known only if this call always had the same.
                    let mut groups = ending.groups_of_calls.iter().filter(|it| it.0 == region).map(|it| it.1);
                    let group = groups.next().filter(|_| groups.next().is_none());
                    *gates.entry(Some((region, group))).or_insert_with(|| {
                        let mut absent = group.map_or_else(|| ranks().collect(), |group| self.members(group));
                        absent.retain(|member| region_of(member) != Some(region));
                        graph.gate(absent)
                    })
                }
                Some(receiver) => graph.gate(vec![receiver]),
                None => *gates.entry(None).or_insert_with(|| graph.gate(senders.clone())),
            };
            graph.stands.insert(rank, self.stand_in(rank, &ending.call, gate));
        }
        Some((graph, end_ns.abs_diff(quiet_since_ns)))
    }

    /// Last collectives that a member never made, although its trace goes on.
    fn timeouts(&self) -> Option<(WaitFor, u64)> {
        let progress = |rank: &u32, group: GroupId| {
            let of_threads = self.ranks[rank].iter().filter_map(|it| it.collectives.get(&group));
            of_threads.fold((0, i64::MIN), |(count, last_ns), it| (count + it.0, it.1.max(last_ns)))
        };
        let (mut graph, mut gates, mut stalled_ns) = (self.all_outside(), BTreeMap::new(), None);
        for (rank, endings) in &self.ranks {
            let calls = endings.iter().map(|it| &it.call).filter(|call| call.group.is_some());
            let stalls = calls.filter(|call| self.is_stall(call, call.length_ns()));
            let Some(call) = stalls.min_by_key(|call| call.start_ns) else { continue };
            let (group, middle_ns) = (call.group?, call.start_ns.midpoint(call.end_ns));
            if endings.iter().any(|it| it.call.group.is_some() && it.call.start_ns > call.end_ns) {
                continue;
            }
            let (count, _) = progress(rank, group);
            let gate = *gates.entry((group, count)).or_insert_with(|| {
                let mut absent = self.members(group);
                absent.retain(|member| {
                    // One that begins its capture late has fewer calls too, but is in this one.
                    let is_in_it = |it: &Ending| it.call.group == Some(group) && it.call.end_ns > middle_ns;
                    let (own_count, last_ns) = progress(member, group);
                    let threads = &self.ranks[member];
                    own_count < count
                        && last_ns < middle_ns
                        && !threads.iter().any(is_in_it)
                        && threads.iter().any(|it| it.end_ns > middle_ns)
                });
                graph.gate(absent)
            });
            if gate.is_some() {
                stalled_ns = stalled_ns.max(Some(call.length_ns()));
                graph.stands.insert(*rank, self.stand_in(*rank, call, gate));
            }
        }
        Some((graph, stalled_ns?))
    }

    /// Those that are traced.
    fn members(&self, group: GroupId) -> Vec<u32> {
        let listed = BTreeSet::from_iter(&self.definitions[group].ranks);
        let is_member = |(rank, endings): &(&u32, &Vec<Ending>)| {
            listed.contains(rank) || endings.iter().any(|it| it.collectives.contains_key(&group))
        };
        self.ranks.iter().filter(is_member).map(|(&rank, _)| rank).collect()
    }

    /// The graph before any call is added. Each rank is where it last spent long, or else where it was last.
    fn all_outside(&self) -> WaitFor {
        let mut graph = WaitFor::default();
        for (&rank, endings) in &self.ranks {
            let last_call_ns =
                endings.iter().filter(|it| !it.call.path.is_empty()).map(|it| it.call.start_ns).max();
            let leaves = endings.iter().filter_map(|it| it.long_leaf.as_ref());
            let long =
                leaves.filter(|leaf| Some(leaf.start_ns) > last_call_ns).max_by_key(|leaf| leaf.start_ns);
            let last = || endings.iter().max_by_key(|it| it.entered_ns).map(Ending::last_path);
            let path = long.map(|leaf| leaf.path.clone()).or_else(last);
            graph.stands.insert(rank, Stand::Outside(path.unwrap_or_default()));
        }
        graph
    }

    /// A library's own thread has no stack. The thread that blocks for as long has the user's.
    fn stand_in(&self, rank: u32, call: &Span, gate: Option<usize>) -> Stand {
        let is_caller = |leaf: &&Span| {
            let overlap_ns = leaf.end_ns.min(call.end_ns).saturating_sub(leaf.start_ns.max(call.start_ns));
            let is_as_long = overlap_ns > (leaf.length_ns().max(call.length_ns()) / 2) as i64;
            call.path.len() == 1 && leaf.path.len() > 1 && is_as_long
        };
        let caller = self.ranks[&rank].iter().filter_map(|it| it.long_leaf.as_ref()).find(is_caller);
        let path = caller.iter().flat_map(|leaf| &leaf.path).chain(&call.path).copied().collect();
        let joint = JointCall { path, group: call.group, number: None };
        Stand::InCall { call: joint, since_ns: call.start_ns, gates: Vec::from_iter(gate) }
    }
}
