//! The kind, size and group of collectives, from names and arguments.

use proftool_trace::{Collective, CollectiveKind, Direction, Group, Message, Wants};

use super::json::{integer, members, text};
use crate::meaning::{HcclOperation, Part, collective_kind, hccl_operation, size_of_type};
use crate::store::{Span, Store};

/// Adds what a span that plays this part says of a collective.
pub(super) fn describe(span: &mut Span<'_>, part: Part, name: &[u8], args: &[u8], store: &mut Store) {
    match part {
        // Its arguments are those of the operator, and do not describe the collective.
        Part::Operator(kind) => span.requests = Some(from_arguments(kind, b"", store).0),
        // A request shows which kernels communicate, so it matters even where collectives do not.
        Part::Request(kind) | Part::Call(kind) => {
            let args = if store.wants(Wants::MESSAGES) { args } else { b"" };
            let (collective, transfer) = from_arguments(kind, args, store);
            (span.requests, span.transfer) = (Some(collective), transfer);
            span.collective = matches!(part, Part::Call(_)).then_some(collective);
        }
        _ if !store.wants(Wants::MESSAGES) => {}
        Part::Collective(kind) => {
            let (collective, transfer) = from_arguments(kind, args, store);
            (span.collective, span.transfer) = (Some(collective), transfer);
        }
        Part::Hccl => span.collective = Some(of_hccl(&text(name), args, store)),
        Part::None | Part::Step(_) => {}
    }
}

/// The collective of a span of HCCL.
fn of_hccl(name: &str, args: &[u8], store: &mut Store) -> Collective {
    let unnumbered = || HcclOperation {
        region: name,
        group: "",
        kind: collective_kind(name.rsplit('/').next().unwrap_or(name)),
        key: None,
    };
    let operation = hccl_operation(name).unwrap_or_else(unnumbered);
    let (mut collective, _) = from_arguments(operation.kind, args, store);
    collective.group = store.group(Group::new(operation.group, Vec::new()));
    collective.key = operation.key;
    collective
}

/// The collective of a kernel or host call whose name says that it is of `named_kind`, and its
/// [transfer](Span::transfer) if it names a peer.
fn from_arguments(
    named_kind: CollectiveKind,
    args: &[u8],
    store: &mut Store,
) -> (Collective, Option<Message>) {
    let (mut source, mut destination, mut is_receive) = (None, None, false);
    let rank = |value| integer(value).and_then(|rank| u32::try_from(rank).ok());
    let (mut group, mut stated_kind, mut key) = (Group::new("", Vec::new()), CollectiveKind::Other, None);
    let (mut count, mut element_size, mut input_count, mut input_size) = (None, None, None, None);
    for (name, value) in members(args) {
        match name {
            b"Collective name" => {
                let name = text(value);
                (stated_kind, is_receive) = (collective_kind(&name), name.contains("recv"));
            }
            b"Src Rank" => source = rank(value),
            b"Dst Rank" => destination = rank(value),
            b"In msg nelems" | b"count" => count = integer(value),
            b"dtype" | b"data_type" => element_size = size_of_type(&text(value)),
            b"Process Group Name" | b"Process Group ID" => {
                group.name = text(value).trim_matches('"').to_owned()
            }
            // A long list is shortened with dots. The header then has it.
            b"Process Group Ranks" => group.ranks = serde_json::from_str(&text(value)).unwrap_or_default(),
            b"Seq" => key = integer(value),
            b"Input Dims" | b"Input dims" => input_count = first_input_count(value),
            b"Input type" => input_size = text(value).split('"').nth(1).and_then(size_of_type),
            _ => {}
        }
    }
    let kind = if stated_kind == CollectiveKind::Other { named_kind } else { stated_kind };
    let is_keyed = kind != CollectiveKind::SendReceive && !group.name.is_empty();
    let mut collective = Collective::new(kind, store.group(group));
    let size = count.zip(element_size).or(input_count.zip(input_size));
    collective.bytes = size.map_or(0, |(count, size)| count.saturating_mul(size));
    collective.key = key.filter(|_| is_keyed);
    let (direction, peer) =
        if is_receive { (Direction::Receive, source) } else { (Direction::Send, destination) };
    let transfer = Message::new(direction, peer, collective.group.index() as u32, 0, collective.bytes);
    (collective, peer.map(|_| transfer))
}

fn first_input_count(dimensions: &[u8]) -> Option<u64> {
    let inputs = dimensions.strip_prefix(b"[")?;
    let first: Vec<u64> = serde_json::Deserializer::from_slice(inputs).into_iter().next()?.ok()?;
    first.into_iter().try_fold(1, u64::checked_mul)
}
