//! Every record type, described once.
//!
//! A table row gives a record's type byte, its fields in disk order, and the line that lists it.
//! The macros here turn a table into the type, its decoder, its encoder and its printer. A field
//! that the line leaves out is an unused variable, so the three cannot drift apart.

use crate::codec::{Decoder, Encoder};
use crate::print::Line;

/// A record of a file that has no timestamps.
pub(crate) trait Record: Sized {
    fn decode(kind: u8, input: &mut Decoder<'_>) -> Self;
    fn kind(&self) -> u8;
    fn encode(&self, output: &mut Encoder<'_>);
    /// The name and id under which it is listed.
    fn heading(&self) -> (&'static str, Option<u64>);
    fn show_fields(&self, line: &mut Line<'_>);
}

const KNOWN_AS_UNKNOWN: &str = "an `Unknown` record has a type byte that is known or reserved";

macro_rules! encoding {
    () => {
        $crate::codec::Usual
    };
    ($encoding:ident) => {
        $crate::codec::$encoding
    };
}

/// Reads a field, or takes its fallback when an older writer ended the record before it.
macro_rules! decode_field {
    ($input:ident, $ty:ty $(as $encoding:ident)?) => {
        <encoding!($($encoding)?) as $crate::codec::Encoding<$ty>>::decode($input)
    };
    ($input:ident, $ty:ty $(as $encoding:ident)?, $fallback:expr) => {
        if $input.remaining() == 0 { $fallback } else { decode_field!($input, $ty $(as $encoding)?) }
    };
}

macro_rules! encode_field {
    ($output:ident, $value:expr, $ty:ty $(as $encoding:ident)?) => {
        <encoding!($($encoding)?) as $crate::codec::Encoding<$ty>>::encode($value, $output)
    };
}

/// The table of events. `#[bare]` marks the types that are stored without a length.
macro_rules! events {
    ($(
        $(#[doc = $doc:literal])+
        $kind:literal $(#[$bare:ident])? $name:ident $({
            $($field:ident: $ty:ty $(as $encoding:ident)?),*
        })? => $label:literal [$($caption:literal: $shown:expr),*];
    )*) => {
        /// What happened on a location.
        ///
        /// A sender, receiver, root, remote or creating thread is a rank in the communicator or
        /// window beside it; [`Definitions::peer`](crate::Definitions::peer) finds its location.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "fields are described with their event")]
        // With the tag in a word of its own, a copy reads whole words, just as they were stored.
        #[repr(u64)]
        pub enum Event<'a> {
            $($(#[doc = $doc])+ $name $({ $($field: $ty),* })?,)*
            /// An event from a newer OTF2, with its undecoded fields.
            Unknown { kind: u8, bytes: &'a [u8] },
        }

        impl<'a> Event<'a> {
            /// The name under which `otf2-print` lists the event, such as `MPI_SEND`.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $label,)*
                    Self::Unknown { .. } => "UNKNOWN",
                }
            }

            #[inline(always)]
            pub(crate) fn kind(&self) -> u8 {
                match self {
                    $(Self::$name { .. } => $kind,)*
                    Self::Unknown { kind, .. } => *kind,
                }
            }

            #[inline(always)]
            pub(crate) fn is_bare(kind: u8) -> bool {
                const BARE: [bool; 256] = {
                    let mut table = [false; 256];
                    $($(let $bare = true; table[$kind] = $bare;)?)*
                    table
                };
                BARE[usize::from(kind)]
            }

            #[inline(always)]
            pub(crate) fn decode(kind: u8, input: &mut $crate::codec::Decoder<'a>) -> Self {
                match kind {
                    $($kind => Self::$name $({
                        $($field: decode_field!(input, $ty $(as $encoding)?)),*
                    })?,)*
                    _ => Self::Unknown { kind, bytes: input.take_remaining() },
                }
            }

            #[inline(always)]
            pub(crate) fn encode(&self, output: &mut $crate::codec::Encoder<'_>) {
                match self {
                    $(Self::$name $({ $($field),* })? => {
                        $($(encode_field!(output, $field, $ty $(as $encoding)?);)*)?
                    })*
                    Self::Unknown { kind: ..=$crate::codec::tag::ATTRIBUTE_LIST $(| $kind)*, .. } => {
                        output.refusal = Some($crate::record::KNOWN_AS_UNKNOWN);
                    }
                    Self::Unknown { bytes, .. } => output.raw(bytes),
                }
            }

            pub(crate) fn show_fields(&self, line: &mut $crate::print::Line<'_>) {
                use $crate::print::forms::*;
                match self {
                    $(Self::$name $({ $($field),* })? => { $(line.field($caption, &$shown);)* })*
                    Self::Unknown { .. } => {}
                }
            }
        }
    };
}

/// A table of records without timestamps: one struct for each, and an enum of them all.
///
/// `= value` after a field is its value in records from before the field existed.
/// `#[legacy name: Type = value]` is a field on disk, just before the next, that only old readers
/// use: it is computed on writing, and is in scope for the fallbacks on reading.
macro_rules! records {
    (
        $(#[doc = $family_doc:literal])+
        enum $family:ident;
        $(
            $(#[doc = $doc:literal])+
            $kind:literal $name:ident {$(
                $(#[legacy $legacy:ident: $legacy_ty:ty = $legacy_value:expr])?
                $field:ident: $ty:ty $(as $encoding:ident)? $(= $fallback:expr)?
            ),* $(,)?} => $label:literal $(($id:expr))? [$($caption:literal: $shown:expr),*];
        )*
    ) => {
        $(
            $(#[doc = $doc])+
            #[derive(Clone, Debug, Default, PartialEq)]
            #[allow(missing_docs, reason = "fields are described with their record")]
            pub struct $name {
                $(pub $field: $ty),*
            }

            impl From<$name> for $family {
                fn from(record: $name) -> Self {
                    Self::$name(record)
                }
            }
        )*

        $(#[doc = $family_doc])+
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum $family {
            $($(#[doc = $doc])+ $name($name),)*
            /// A record of another type, with its undecoded fields.
            #[allow(missing_docs)]
            Unknown { kind: u8, bytes: Vec<u8> },
        }

        impl $crate::record::Record for $family {
            fn decode(kind: u8, input: &mut $crate::codec::Decoder<'_>) -> Self {
                match kind {
                    $($kind => {
                        $(
                            $(let $legacy = decode_field!(input, $legacy_ty);)?
                            let $field = decode_field!(input, $ty $(as $encoding)? $(, $fallback)?);
                        )*
                        Self::$name($name { $($field),* })
                    })*
                    _ => Self::Unknown { kind, bytes: input.take_remaining().to_vec() },
                }
            }

            fn kind(&self) -> u8 {
                match self {
                    $(Self::$name(_) => $kind,)*
                    Self::Unknown { kind, .. } => *kind,
                }
            }

            fn encode(&self, output: &mut $crate::codec::Encoder<'_>) {
                match self {
                    $(Self::$name($name { $($field),* }) => {$(
                        $(encode_field!(output, &$legacy_value, $legacy_ty);)?
                        encode_field!(output, $field, $ty $(as $encoding)?);
                    )*})*
                    Self::Unknown { kind: ..=$crate::codec::tag::LAST_RESERVED $(| $kind)*, .. } => {
                        output.refusal = Some($crate::record::KNOWN_AS_UNKNOWN);
                    }
                    Self::Unknown { bytes, .. } => output.raw(bytes),
                }
            }

            #[allow(unused_variables, reason = "the id is one field of many")]
            fn heading(&self) -> (&'static str, Option<u64>) {
                match self {
                    $(Self::$name($name { $($field),* }) => ($label, None$(.or(Some(u64::from($id))))?),)*
                    Self::Unknown { .. } => ("UNKNOWN", None),
                }
            }

            fn show_fields(&self, line: &mut $crate::print::Line<'_>) {
                #[allow(unused_imports)]
                use $crate::print::forms::*;
                match self {
                    $(Self::$name($name { $($field),* }) => {
                        $(let _in_heading = $id;)?
                        $(line.field($caption, &$shown);)*
                    })*
                    Self::Unknown { .. } => {}
                }
            }
        }
    };
}

pub mod def;
pub(crate) mod event;
mod legacy;
pub mod local;
pub mod marker;
pub(crate) mod snapshot;
pub mod thumbnail;
