//! The values of a trace's fields. Writers differ in which JSON type they give each.

use std::fmt;

use serde::de::{self, Unexpected, Visitor};

use super::run::{Kind, Route, SAME_RANK, Transport};

/// A JSON value other than a list or an object.
pub(super) enum Scalar<'a> {
    Null,
    Integer(u64),
    Float(f64),
    Text(&'a [u8]),
}

impl<'a> Scalar<'a> {
    #[inline]
    pub(super) fn text(text: &'a [u8]) -> Self {
        if matches!(text, b"" | b"NULL" | b"N/A") { Self::Null } else { Self::Text(text) }
    }
}

#[inline]
pub(super) fn integer(value: Scalar<'_>) -> Option<Option<u64>> {
    match value {
        Scalar::Null => Some(None),
        Scalar::Integer(number) => Some(Some(number)),
        Scalar::Float(-1.0) => Some(Some(SAME_RANK.into())),
        Scalar::Float(number) => (number == number as u64 as f64).then_some(Some(number as u64)),
        Scalar::Text(text) => str::from_utf8(text).ok()?.parse().ok().map(Some),
    }
}

#[inline]
pub(super) fn time(value: Scalar<'_>) -> Option<Option<f64>> {
    let time = match value {
        Scalar::Null => return Some(None),
        Scalar::Integer(number) => number as f64,
        Scalar::Float(number) => number,
        Scalar::Text(text) => str::from_utf8(text).ok()?.parse().ok()?,
    };
    (0.0..1e18).contains(&time).then_some(Some(time))
}

#[inline]
pub(super) fn duration(value: Scalar<'_>) -> Option<f64> {
    Some(time(value)?.unwrap_or(0.0))
}

#[inline]
pub(super) fn size(value: Scalar<'_>) -> Option<u64> {
    match value {
        Scalar::Null => Some(0),
        Scalar::Integer(bytes) => Some(bytes),
        Scalar::Float(bytes) => (bytes >= 0.0).then_some(bytes as u64),
        Scalar::Text([b'0', b'x' | b'X', digits @ ..] | digits) => {
            u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
        }
    }
}

#[inline]
pub(super) fn kind(value: Scalar<'_>) -> Option<Kind> {
    Some(match value {
        Scalar::Text(b"Memcpy") => Kind::Memcpy,
        Scalar::Text(b"Reduce Inline" | b"Reduce_Inline") => Kind::ReduceInline,
        Scalar::Text(b"RDMASend" | b"RDMA_Send") => Kind::RdmaSend,
        Scalar::Text(b"Notify Record" | b"Notify_Record") => Kind::NotifyRecord,
        Scalar::Text(b"Notify Wait" | b"Notify_Wait") => Kind::NotifyWait,
        _ => Kind::Other,
    })
}

#[inline]
pub(super) fn route(value: Scalar<'_>) -> Option<Route> {
    Some(match value {
        Scalar::Text(b"SDMA") => Route::Over(Transport::Sdma),
        Scalar::Text(b"RDMA") => Route::Over(Transport::Rdma),
        Scalar::Text(b"LOCAL") => Route::Local,
        _ => Route::Unknown,
    })
}

/// The same conversions, for serde.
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
        self.apply(Scalar::text(text.as_bytes()), Unexpected::Str(text))
    }
}
