//! The forms that the record tables use where a field is not listed on its own.

use super::Line;
use super::names::Key;
use super::show::Show;
use crate::constants::*;
use crate::ids::*;
use crate::{MetricValue, Value};

/// Declares a form: a tuple of references to fields, and how it is listed.
macro_rules! forms {
    ($(
        $(#[$doc:meta])*
        $name:ident$(<$generic:ident: $($bound:path),+>)?($($field:ident: $ty:ty),*) |$line:ident| $body:block
    )*) => {$(
        $(#[$doc])*
        pub(crate) struct $name<'a $(, $generic)?>($(pub(crate) &'a $ty),*);

        impl$(<$generic: $($bound +)+>)? Show for $name<'_ $(, $generic)?> {
            #[inline]
            fn show(&self, $line: &mut Line<'_>) {
                let Self($($field),*) = *self;
                $body
            }
        }
    )*};
}

forms! {
    /// A point in time.
    Timestamp(ticks: u64) |line| {
        line.number(ticks.wrapping_sub(line.time_offset));
    }

    /// A rank in a communicator, window or topology, and its location.
    Rank<C: Copy, Into<Key>>(rank: u32, within: C) |line| {
        if *rank == u32::MAX {
            return line.text("UNDEFINED");
        }
        let comm = line.names.comm_of((*within).into());
        ranked(line, (*rank).into(), comm.and_then(|comm| line.names.definitions.peer(comm, *rank, line.location)));
    }

    /// The root of a collective.
    Root<C: Copy, Into<Key>>(rank: u32, within: C) |line| {
        match u32::MAX - *rank {
            0 => line.text("NONE"),
            1 => line.text("SELF"),
            2 => line.text("THIS_GROUP"),
            _ => Rank(rank, within).show(line),
        }
    }

    /// `2 Members: a, b`.
    Counted<T: Show>(noun: str, items: [T]) |line| {
        count(line, items.len(), noun);
        line.list(items, |line, item| item.show(line));
    }

    /// The values of a metric event, each with its member and type.
    Readings(metric: MetricRef, values: [MetricValue]) |line| {
        let members = line.names.definitions.metric_class(*metric).map_or(&[][..], |class| &class.members);
        count(line, values.len(), "Value");
        line.list(values.iter().enumerate(), |line, (index, value)| {
            line.text("(");
            match members.get(index) {
                Some(member) => member.show(line),
                None => line.text("INVALID"),
            }
            line.display(format_args!("; {}; ", value.to_bits().0));
            value.show(line);
            line.text(")");
        });
    }

    /// A value after its type.
    Typed(value: Value) |line| {
        line.display(format_args!("Type: {}, Value: ", value.value_type()));
        value.show(line);
    }

    /// The value of a paradigm's property, whose booleans are stored as bytes.
    Setting(property: ParadigmProperty, value: Value) |line| {
        match (*property, value) {
            (ParadigmProperty::RMA_ONLY, Value::U8(0)) => line.text("Type: BOOLEAN, Value: FALSE"),
            (ParadigmProperty::RMA_ONLY, Value::U8(1)) => line.text("Type: BOOLEAN, Value: TRUE"),
            _ => Typed(value).show(line),
        }
    }

    /// A number, unless it is the one that stands for none.
    Unless<T: Show, PartialEq>(undefined: T, value: T) |line| {
        if value == undefined { line.text("UNDEFINED") } else { value.show(line) }
    }

    /// A region's name and its canonical name.
    Aka(name: StringRef, canonical: StringRef) |line| {
        name.show(line);
        line.text(" (Aka. ");
        canonical.show(line);
        line.text(")");
    }

    /// The members of a group, as what its type says they are.
    Members(group_type: GroupType, paradigm: Paradigm, members: [u64]) |line| {
        count(line, members.len(), "Member");
        line.list(members, |line, &member| match *group_type {
            GroupType::LOCATIONS | GroupType::COMM_LOCATIONS => LocationRef(member).show(line),
            GroupType::REGIONS => RegionRef(member as u32).show(line),
            GroupType::METRIC => MetricRef(member as u32).show(line),
            GroupType::COMM_LOCATION_GROUPS => LocationGroupRef(member as u32).show(line),
            GroupType::COMM_GROUP => ranked(line, member, line.names.definitions.participant_at(*paradigm, member)),
            _ => line.number(member),
        });
    }

    /// What a metric instance measures.
    Scope(kind: MetricScope, id: u64) |line| {
        line.display(format_args!("{kind} "));
        match *kind {
            MetricScope::LOCATION => LocationRef(*id).show(line),
            MetricScope::LOCATION_GROUP => LocationGroupRef(*id as u32).show(line),
            MetricScope::SYSTEM_TREE_NODE => SystemTreeNodeRef(*id as u32).show(line),
            MetricScope::GROUP => GroupRef(*id as u32).show(line),
            _ => line.number(*id),
        }
    }

    /// `2 Dimensions: (a, b)`.
    Dimensions(dimensions: [CartDimensionRef]) |line| {
        count(line, dimensions.len(), "Dimension");
        line.text(if dimensions.is_empty() { ": " } else { "" });
        parenthesised(line, dimensions);
    }

    /// `Coordinates: (0, 1)`.
    Coordinates(coordinates: [u32]) |line| {
        line.text(if coordinates.len() == 1 { "Coordinate: " } else { "Coordinates: " });
        parenthesised(line, coordinates);
    }

    /// Nanoseconds since 1970, in UTC.
    Date(ns: u64) |line| {
        if *ns == u64::MAX {
            return line.text("UNDEFINED");
        }
        let (seconds, fraction) = (ns / 1_000_000_000, ns % 1_000_000_000);
        let (year, month, day) = date(seconds / 86_400);
        let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
        line.display(format_args!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{fraction:09} +0000"));
    }
}

fn ranked(line: &mut Line<'_>, rank: u64, location: Option<LocationRef>) {
    line.number(rank);
    line.text(" (");
    match location {
        Some(location) => location.show(line),
        None => line.text("INVALID"),
    }
    line.text(")");
}

fn count(line: &mut Line<'_>, count: usize, noun: &str) {
    line.number(count);
    line.text(" ");
    match noun.strip_suffix('y') {
        _ if count == 1 => line.text(noun),
        Some(stem) => line.display(format_args!("{stem}ies")),
        None => line.display(format_args!("{noun}s")),
    }
    line.text(if count > 0 { ": " } else { "" });
}

fn parenthesised(line: &mut Line<'_>, items: &[impl Show]) {
    line.text("(");
    line.list(items, |line, item| item.show(line));
    line.text(")");
}

/// The year, month and day that is `days` after the first of 1970.
fn date(mut days: u64) -> (u64, usize, u64) {
    let mut year = 1970;
    loop {
        let february = 28 + u64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
        for (month, length) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            if days < length {
                return (year, month, days + 1);
            }
            days -= length;
        }
        year += 1;
    }
}
