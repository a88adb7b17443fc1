//! Parallel programs that are run on paper, so that the truth about each is known.

mod scenarios;

use std::collections::{BTreeMap, VecDeque};

use proftool_trace::{
    Collective, CollectiveKind, Cursor, Definitions, Direction, Error, Flow, Group, GroupId, Location,
    LocationId, LocationKind, Message, Region, RegionId, RegionKind, Role, Sink, Source,
};
pub use scenarios::{Fault, Rates, Scenario, Shape};

/// What a message or a collective takes once all are there.
const TRANSFER_NS: i64 = 20_000;

/// One step of a rank's program.
#[derive(Clone, Debug)]
pub enum Action {
    /// So many nanoseconds in the region of this name.
    Work(String, i64),
    /// The same on each thread of a team, with a barrier at the end.
    Team(String, Vec<i64>),
    /// A send to this rank, which returns at once.
    Send(u32),
    /// A receive from this rank.
    Receive(u32),
    /// An all-reduce of these ranks.
    Reduce(Vec<u32>),
}

#[derive(Clone, Copy)]
enum Event {
    Enter(RegionId),
    Leave(RegionId),
    Message(Message),
    Collective(Collective),
}

/// The trace of a program, and what its own bookkeeping says of the waiting in it.
pub struct Simulation {
    definitions: Definitions,
    events: Vec<Vec<(i64, Event)>>,
    /// For each rank, its first location.
    first_threads: Vec<usize>,
    groups: BTreeMap<Vec<u32>, GroupId>,
    /// For each rank, the waiting for late senders and in all-reduces.
    pub waited_ns: Vec<[i64; 2]>,
    /// When the last rank ends, by a true clock.
    pub duration_ns: i64,
}

impl Simulation {
    /// Runs a program for each rank. `clock` gives what a rank's clock shows at a true time.
    pub fn new(programs: &[Vec<Action>], clock: impl Fn(u32, i64) -> i64) -> Self {
        let (definitions, waited_ns) = (Definitions::new("simulation"), vec![[0; 2]; programs.len()]);
        let (events, first_threads, groups) = Default::default();
        let mut this = Self { definitions, events, first_threads, groups, waited_ns, duration_ns: 0 };
        this.definitions.has_peer_ranks = true;
        for (rank, program) in (0..).zip(programs) {
            this.first_threads.push(this.events.len());
            let threads = program
                .iter()
                .map(|action| if let Action::Team(_, times) = action { times.len() } else { 1 });
            for thread in 0..threads.max().unwrap_or(1) {
                this.definitions.add_location(Location::new(
                    format!("thread {thread}"),
                    LocationKind::Thread,
                    Some(rank),
                ));
                this.events.push(Vec::new());
            }
        }
        this.run(programs);
        for (location, events) in this.definitions.locations().iter().zip(&mut this.events) {
            events.iter_mut().for_each(|(time, _)| *time = clock(location.rank.unwrap_or(0), *time));
        }
        this
    }

    /// Matches in the plainest way there is: a queue for each pair of ranks, and a look at every member of a group.
    fn run(&mut self, programs: &[Vec<Action>]) {
        let (mut now, mut next) = (vec![0; programs.len()], vec![0; programs.len()]);
        let mut sent: BTreeMap<(u32, u32), VecDeque<i64>> = BTreeMap::new();
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for (rank, at) in (0u32..).zip(0..programs.len()) {
                let (thread, start) = (self.first_threads[at], now[at]);
                let message = |direction, peer| {
                    Some(Event::Message(Message::new(direction, Some(peer), 0, 0, 1 << 20)))
                };
                match programs[at].get(next[at]) {
                    None => continue,
                    Some(Action::Work(name, ns)) => {
                        now[at] = self.call(thread, name, RegionKind::Work, start, start + ns, None)
                    }
                    Some(Action::Team(name, times)) => now[at] = self.team(rank, name, start, times),
                    Some(&Action::Send(peer)) => {
                        sent.entry((rank, peer)).or_default().push_back(start);
                        now[at] = self.call(
                            thread,
                            "send",
                            RegionKind::Communication,
                            start,
                            start + 1000,
                            message(Direction::Send, peer),
                        );
                    }
                    Some(&Action::Receive(peer)) => {
                        let Some(send) = sent.get_mut(&(peer, rank)).and_then(VecDeque::pop_front) else {
                            continue;
                        };
                        self.waited_ns[at][0] += (send - start).max(0);
                        let end = start.max(send) + TRANSFER_NS;
                        now[at] = self.call(
                            thread,
                            "receive",
                            RegionKind::Communication,
                            start,
                            end,
                            message(Direction::Receive, peer),
                        );
                    }
                    Some(Action::Reduce(ranks)) => {
                        let members = Vec::from_iter(ranks.iter().map(|&rank| rank as usize));
                        if !members.iter().all(|&at| matches!(programs[at].get(next[at]), Some(Action::Reduce(own)) if own == ranks)) {
                            continue;
                        }
                        let last = members.iter().map(|&at| now[at]).max().unwrap_or(start);
                        let part = Some(Event::Collective(Collective::new(
                            CollectiveKind::AllReduce,
                            self.group(ranks),
                        )));
                        for member in members {
                            self.waited_ns[member][1] += last - now[member];
                            let thread = self.first_threads[member];
                            now[member] = self.call(
                                thread,
                                "reduce",
                                RegionKind::Communication,
                                now[member],
                                last + TRANSFER_NS,
                                part,
                            );
                            next[member] += usize::from(member != at);
                        }
                    }
                }
                (next[at], has_moved) = (next[at] + 1, true);
            }
        }
        assert!(
            programs.iter().zip(next).all(|(program, next)| next == program.len()),
            "the program deadlocks"
        );
        self.duration_ns = now.into_iter().max().unwrap_or(0);
    }

    fn team(&mut self, rank: u32, name: &str, start: i64, times: &[i64]) -> i64 {
        let mut region = Region::new("team", RegionKind::Work);
        region.role = Role::Parallel;
        let (region, end) =
            (self.definitions.add_region(region), start + times.iter().max().unwrap_or(&0) + 1000);
        let barrier = Some(Event::Collective(Collective::new(
            CollectiveKind::Barrier,
            self.group(&vec![rank; times.len()]),
        )));
        for (thread, ns) in (self.first_threads[rank as usize]..).zip(times) {
            self.events[thread].push((start, Event::Enter(region)));
            self.call(thread, name, RegionKind::Work, start, start + ns, None);
            self.call(thread, "barrier", RegionKind::Wait, start + ns, end, barrier);
            self.events[thread].push((end, Event::Leave(region)));
        }
        end
    }

    fn group(&mut self, ranks: &[u32]) -> GroupId {
        let mut group = Group::new("group", ranks.into());
        group.is_team = ranks.iter().all(|rank| *rank == ranks[0]);
        *self.groups.entry(ranks.into()).or_insert_with(|| self.definitions.add_group(group))
    }

    fn call(
        &mut self,
        thread: usize,
        name: &str,
        kind: RegionKind,
        start: i64,
        end: i64,
        record: Option<Event>,
    ) -> i64 {
        let region = self.definitions.add_region(Region::new(name, kind));
        let events = [
            Some((start, Event::Enter(region))),
            record.map(|record| (start, record)),
            Some((end, Event::Leave(region))),
        ];
        self.events[thread].extend(events.into_iter().flatten());
        end
    }
}

impl Source for Simulation {
    fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        Ok(Box::new(move |sink: &mut Sink<'_>| {
            for &(time, event) in &self.events[location.index()] {
                sink.record(time);
                match event {
                    Event::Enter(region) => sink.enter(region),
                    Event::Leave(region) => sink.leave(region),
                    Event::Message(message) => sink.message(message),
                    Event::Collective(collective) => sink.collective(collective),
                }
            }
            Ok(Flow::Finished)
        }))
    }
}
