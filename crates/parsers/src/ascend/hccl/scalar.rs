//! The values of a trace's fields. Writers differ in which JSON type they give each.

use std::fmt;

use serde::de::{self, Unexpected, Visitor};

use super::run::{Kind, Route, SAME_RANK, Transport};

/// A JSON value other than a list or an object.
enum Scalar<'a> {
    Null,
    Integer(u64),
    Float(f64),
    Text(&'a str),
}

fn integer(value: Scalar<'_>) -> Option<Option<u64>> {
    match value {
        Scalar::Null => Some(None),
        Scalar::Integer(number) => Some(Some(number)),
        Scalar::Float(-1.0) => Some(Some(SAME_RANK.into())),
        Scalar::Float(number) => (number == number as u64 as f64).then_some(Some(number as u64)),
        Scalar::Text(text) => text.parse().ok().map(Some),
    }
}

fn time(value: Scalar<'_>) -> Option<Option<f64>> {
    let time = match value {
        Scalar::Null => return Some(None),
        Scalar::Integer(number) => number as f64,
        Scalar::Float(number) => number,
        Scalar::Text(text) => text.parse().ok()?,
    };
    (0.0..1e18).contains(&time).then_some(Some(time))
}

fn duration(value: Scalar<'_>) -> Option<f64> {
    Some(time(value)?.unwrap_or(0.0))
}

fn size(value: Scalar<'_>) -> Option<u64> {
    match value {
        Scalar::Null => Some(0),
        Scalar::Integer(bytes) => Some(bytes),
        Scalar::Float(bytes) => (bytes >= 0.0).then_some(bytes as u64),
        Scalar::Text(text) => {
            u64::from_str_radix(text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text), 16).ok()
        }
    }
}

fn kind(value: Scalar<'_>) -> Option<Kind> {
    Some(match value {
        Scalar::Text("Memcpy") => Kind::Memcpy,
        Scalar::Text("Reduce Inline" | "Reduce_Inline") => Kind::ReduceInline,
        Scalar::Text("RDMASend" | "RDMA_Send") => Kind::RdmaSend,
        Scalar::Text("Notify Record" | "Notify_Record") => Kind::NotifyRecord,
        Scalar::Text("Notify Wait" | "Notify_Wait") => Kind::NotifyWait,
        _ => Kind::Other,
    })
}

fn route(value: Scalar<'_>) -> Option<Route> {
    Some(match value {
        Scalar::Text("SDMA") => Route::Over(Transport::Sdma),
        Scalar::Text("RDMA") => Route::Over(Transport::Rdma),
        Scalar::Text("LOCAL") => Route::Local,
        _ => Route::Unknown,
    })
}

/// Those conversions, as serde's `deserialize_with` takes them.
pub(super) mod read {
    use super::{Convert, Kind, Route};

    macro_rules! readers {
        ($($name:ident -> $value:ty: $expected:literal;)*) => {$(
            pub(in crate::ascend::hccl) fn $name<'de, D: serde::Deserializer<'de>>(input: D) -> Result<$value, D::Error> {
                input.deserialize_any(Convert($expected, super::$name))
            }
        )*};
    }

    readers! {
        integer -> Option<u64>: "a whole number";
        time -> Option<f64>: "a time in microseconds";
        duration -> f64: "a time in microseconds";
        size -> u64: "a size, as a number or in hexadecimal";
        kind -> Kind: "a task type";
        route -> Route: "a transport type";
    }
}

/// What is expected, and how to convert it.
struct Convert<T>(&'static str, fn(Scalar<'_>) -> Option<T>);

impl<T> Convert<T> {
    fn apply<E: de::Error>(self, value: Scalar<'_>, found: Unexpected<'_>) -> Result<T, E> {
        (self.1)(value).ok_or_else(|| E::invalid_value(found, &self.0))
    }
}

impl<T> Visitor<'_> for Convert<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.apply(Scalar::Null, Unexpected::Unit)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<T, E> {
        self.apply(Scalar::Integer(value), Unexpected::Unsigned(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<T, E> {
        self.apply(Scalar::Float(value as f64), Unexpected::Signed(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<T, E> {
        self.apply(Scalar::Float(value), Unexpected::Float(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        let value = if matches!(text, "" | "NULL" | "N/A") { Scalar::Null } else { Scalar::Text(text) };
        self.apply(value, Unexpected::Str(text))
    }
}
