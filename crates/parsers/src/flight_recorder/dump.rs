//! Reads one rank's dump, and keeps of each entry only what a verdict needs.

use indexmap::{IndexMap, IndexSet};
use proftool_pickle::Pickle;
use proftool_trace::{CallState, CollectiveKind, Direction, GroupId, LoggedCall, Partner, Signature};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::node::{Node, Pickled};
use crate::meaning::{collective_kind, size_of_type};

/// The first byte of a pickle of protocol 2 or later.
pub(super) const PICKLE_MARK: u8 = 0x80;
/// An entry takes about 100, so this allows a hundred times the usual buffer.
const MAX_OPCODES: u32 = 20_000_000;

type Set<T> = IndexSet<T, FxBuildHasher>;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) function: String,
}

/// A [`Signature`] whose path is not yet made of regions.
pub(super) struct Site {
    pub(super) stack: usize,
    pub(super) operation: String,
    pub(super) signature: Signature,
}

/// The ids in its calls are positions in its own lists. Times are since the epoch, and peers are ranks of a group.
#[derive(Default)]
pub(super) struct Dump {
    pub(super) calls: Vec<LoggedCall>,
    pub(super) sites: Vec<Site>,
    pub(super) frames: Set<Frame>,
    /// Positions in `frames`, innermost first.
    pub(super) stacks: Set<Vec<usize>>,
    /// The name of each group that a call names, and whether it is the whole job.
    pub(super) groups: Vec<(String, bool)>,
    /// The name of each group of `pg_config`, and its members as the text `[0, 1]`.
    pub(super) listed_groups: Vec<(String, String)>,
    pub(super) is_wrapped: bool,
}

pub(super) fn parse(bytes: &[u8]) -> Result<Dump, String> {
    if bytes.first() == Some(&PICKLE_MARK) {
        let pickle = Pickle::parse(bytes, MAX_OPCODES).map_err(|error| error.to_string())?;
        return read(Pickled(&pickle, pickle.root()));
    }
    read(&serde_json::from_slice::<serde_json::Value>(bytes).map_err(|error| error.to_string())?)
}

fn read<'a, N: Node<'a>>(root: N) -> Result<Dump, String> {
    let mut reader = Reader::<N> {
        dump: Dump::default(),
        groups: IndexMap::default(),
        operations: FxHashMap::default(),
        type_sizes: FxHashMap::default(),
        sites: FxHashMap::default(),
        stacks: FxHashMap::default(),
        identities: Vec::new(),
        batch_floor: 0,
    };
    // PyTorch leaves the key out of JSON if there are no entries.
    let entries = root.field("entries").and_then(|entries| entries.list());
    if entries.is_none() && root.field("pg_config").is_none() {
        return Err("it has no list of `entries`".into());
    }
    for (index, node) in entries.into_iter().flatten().enumerate() {
        let entry = Entry::new(node);
        reader.dump.is_wrapped |= entry.record.is_some_and(|record| record != index as i64);
        reader.add(&entry).map_err(|key| format!("entry {index} has no valid `{key}`"))?;
    }
    let mut dump = reader.dump;
    dump.groups.extend(reader.groups.into_iter().map(|(name, is_world)| (name.to_string(), is_world)));
    for (name, group) in root.field("pg_config").into_iter().flat_map(|groups| groups.few_fields()) {
        let Some(ranks) = group.field("ranks") else { continue };
        let as_list =
            || format!("{:?}", Vec::from_iter(ranks.list().into_iter().flatten().filter_map(N::integer)));
        dump.listed_groups.push((name.into(), ranks.text().map_or_else(as_list, String::from)));
    }
    Ok(dump)
}

struct Entry<'a, N> {
    group: Option<N>,
    name: Option<&'a str>,
    number: Option<i64>,
    record: Option<i64>,
    time_ns: Option<i64>,
    state: Option<&'a str>,
    is_retired: bool,
    is_message: bool,
    inputs: u64,
    outputs: u64,
    element_type: Option<&'a str>,
    frames: Option<N>,
}

impl<'a, N: Node<'a>> Entry<'a, N> {
    fn new(node: N) -> Self {
        let mut entry = Self {
            group: None,
            name: None,
            number: None,
            record: None,
            time_ns: None,
            state: None,
            is_retired: false,
            is_message: false,
            inputs: 0,
            outputs: 0,
            element_type: None,
            frames: None,
        };
        for (key, value) in node.few_fields() {
            match key {
                "process_group" => entry.group = Some(value),
                "profiling_name" => entry.name = value.text(),
                "collective_seq_id" | "seq_id" => entry.number = value.integer(),
                "record_id" => entry.record = value.integer(),
                "time_created_ns" => entry.time_ns = value.integer(),
                "state" => entry.state = value.text(),
                "retired" => entry.is_retired = value.integer() == Some(1),
                "is_p2p" => entry.is_message = value.integer() == Some(1),
                "input_sizes" => entry.inputs = elements(value),
                "output_sizes" => entry.outputs = elements(value),
                "input_dtypes" => entry.element_type = value.few_items().next().and_then(N::text),
                "frames" => entry.frames = Some(value),
                _ => {}
            }
        }
        entry
    }

    /// gloo says `scheduled` of every call, and retires one that timed out as it does any other.
    fn state(&self) -> CallState {
        match self.state {
            Some("completed") => CallState::Completed,
            _ if self.is_retired => CallState::Ended,
            Some("started") => CallState::Started,
            _ => CallState::Issued,
        }
    }
}

/// Of all tensors in a list of shapes.
fn elements<'a, N: Node<'a>>(shapes: N) -> u64 {
    let of_shape = |shape: N| {
        shape.few_items().filter_map(N::integer).map(i64::unsigned_abs).fold(1, u64::saturating_mul)
    };
    shapes.few_items().map(of_shape).fold(0, u64::saturating_add)
}

/// What a name such as `nccl:all_reduce` or `nccl:send 1->2` says.
#[derive(Clone, Copy)]
struct Operation<'a> {
    name: &'a str,
    kind: CollectiveKind,
    direction: Option<Direction>,
    peer: Option<u32>,
    closes_batch: bool,
    /// Whether it is a `_v` kind, in which each member has a size of its own.
    is_uneven: bool,
}

impl<'a> Operation<'a> {
    fn new(text: &'a str) -> Self {
        let (name, ends) = text.split_once(' ').unwrap_or((text, ""));
        // NCCL's barrier is `all_reduce_barrier`.
        let kind = if name.ends_with("barrier") { CollectiveKind::Barrier } else { collective_kind(name) };
        let direction = if name.contains("send") { Direction::Send } else { Direction::Receive };
        Self {
            name,
            kind,
            direction: (kind == CollectiveKind::SendReceive).then_some(direction),
            peer: ends.split_once("->").or(ends.split_once("<-")).and_then(|(_, peer)| peer.parse().ok()),
            closes_batch: name.ends_with(":coalesced"),
            is_uneven: name.ends_with('v'),
        }
    }

    /// The count that all members must give alike. The parts of a gathered or scattered whole may differ.
    fn agreed_elements<N>(&self, entry: &Entry<'_, N>) -> Option<u64> {
        use CollectiveKind::{AllGather, AllReduce, Broadcast, Reduce, ReduceScatter};
        match self.kind {
            _ if self.is_uneven => None,
            AllReduce | Broadcast | Reduce | ReduceScatter => Some(entry.inputs),
            AllGather => Some(entry.outputs),
            _ => None,
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct SiteKey<'a> {
    stack: usize,
    operation: &'a str,
    elements: Option<u64>,
    element_type: Option<&'a str>,
}

struct Reader<'a, N: Node<'a>> {
    dump: Dump,
    groups: IndexMap<&'a str, bool, FxBuildHasher>,
    operations: FxHashMap<&'a str, Operation<'a>>,
    type_sizes: FxHashMap<&'a str, u64>,
    sites: FxHashMap<SiteKey<'a>, u32>,
    /// A pickle holds each frame once, so a stack is known again without reading its frames.
    stacks: FxHashMap<Vec<N::Identity>, usize>,
    identities: Vec<N::Identity>,
    /// The calls before this position belong to no batch that is still to be closed.
    batch_floor: usize,
}

impl<'a, N: Node<'a>> Reader<'a, N> {
    /// Fails with the key that is lacking.
    fn add(&mut self, entry: &Entry<'a, N>) -> Result<(), &'static str> {
        let name = entry.name.ok_or("profiling_name")?;
        let operation = *self.operations.entry(name).or_insert_with(|| Operation::new(name));
        let mut names = entry.group.ok_or("process_group")?.few_items().filter_map(N::text);
        let (group, _) =
            self.groups.insert_full(names.next().ok_or("process_group")?, names.next() == Some("default_pg"));
        let group = GroupId::from_index(group);
        let partner = if entry.is_message || operation.direction.is_some() {
            operation.peer.map_or(Partner::Unknown, Partner::Rank)
        } else {
            Partner::Collective(entry.number.and_then(|it| it.try_into().ok()).ok_or("collective_seq_id")?)
        };
        if operation.closes_batch && self.close_batch(group, partner, entry.state()) {
            return Ok(());
        }
        let time_ns = entry.time_ns.filter(|&ns| ns >= 0).ok_or("time_created_ns")?;
        let mut call = LoggedCall::new(time_ns, self.site(entry, operation), group, partner, entry.state());
        let size = entry.element_type.map_or(0, |name| {
            *self.type_sizes.entry(name).or_insert_with(|| size_of_type(name).unwrap_or(0))
        });
        call.bytes = entry.inputs.saturating_mul(size);
        self.dump.calls.push(call);
        Ok(())
    }

    /// The calls of a batch stay `scheduled` for ever, and the entry that closes it has the state of them all.
    /// Returns whether there were any.
    fn close_batch(&mut self, group: GroupId, closer: Partner, state: CallState) -> bool {
        let floor = std::mem::replace(&mut self.batch_floor, self.dump.calls.len());
        let is_member = |call: &&mut LoggedCall| {
            let is_message = !matches!(call.partner, Partner::Collective(_));
            call.group == group
                && matches!(call.state, CallState::Issued | CallState::Ended)
                && (is_message || call.partner == closer)
        };
        let mut first = None;
        for call in self.dump.calls[floor..].iter_mut().rev().take_while(is_member) {
            (call.state, call.joins_batch) = (state, true);
            first = Some(call);
        }
        let Some(first) = first else { return false };
        first.joins_batch = false;
        true
    }

    fn site(&mut self, entry: &Entry<'a, N>, operation: Operation<'a>) -> u32 {
        let elements = operation.agreed_elements(entry);
        let element_type =
            entry.element_type.filter(|_| elements.is_some() || operation.kind == CollectiveKind::AllToAll);
        let stack = self.stack(entry.frames);
        let key = SiteKey { stack, operation: operation.name, elements, element_type };
        *self.sites.entry(key).or_insert_with(|| {
            let mut signature = Signature::new(Vec::new(), operation.kind);
            (signature.direction, signature.elements) = (operation.direction, elements);
            signature.element_type = element_type.map(String::from);
            self.dump.sites.push(Site { stack, operation: operation.name.into(), signature });
            self.dump.sites.len() as u32 - 1
        })
    }

    fn stack(&mut self, frames: Option<N>) -> usize {
        let frames = || frames.into_iter().flat_map(|frames| frames.few_items());
        self.identities.clear();
        self.identities.extend(frames().map(N::identity));
        if let Some(&stack) = self.stacks.get(&self.identities) {
            return stack;
        }
        let stack = Vec::from_iter(frames().map(|frame| {
            let text = |key| frame.field(key).and_then(N::text).unwrap_or_default().to_string();
            let line = frame.field("line").and_then(N::integer).and_then(|line| line.try_into().ok());
            let frame = Frame { file: text("filename"), line: line.unwrap_or(0), function: text("name") };
            self.dump.frames.insert_full(frame).0
        }));
        let (stack, _) = self.dump.stacks.insert_full(stack);
        self.stacks.insert(self.identities.clone(), stack);
        stack
    }
}
