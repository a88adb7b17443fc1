//! The compound values that records hold.

use std::borrow::Cow;
use std::fmt;

use crate::codec::{Decoder, Encoder, Fault, Field};
use crate::constants::Type;
use crate::ids::*;
use crate::print::{Line, Show};

/// A string as stored: any bytes but NUL, usually UTF-8.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(pub Vec<u8>);

impl Text {
    /// The text, with U+FFFD in place of bytes that are not UTF-8.
    pub fn to_string_lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_string_lossy())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}

impl Field<'_> for Text {
    fn decode(input: &mut Decoder<'_>) -> Self {
        Self(input.text().to_vec())
    }

    fn encode(&self, output: &mut Encoder<'_>) {
        output.text(&self.0);
    }
}

macro_rules! values {
    ($($tag:ident $variant:ident($ty:ty),)*) => {
        /// The value of an attribute or a property.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Value {
            $(#[doc = concat!("Type `", stringify!($tag), "`.")] $variant($ty),)*
            /// Type `NONE`, or a type that this crate does not know, with its bits.
            Other(Type, u64),
        }

        impl Value {
            /// The type that is stored with the value.
            pub fn value_type(&self) -> Type {
                match self {
                    $(Self::$variant(_) => Type::$tag,)*
                    Self::Other(value_type, _) => *value_type,
                }
            }
        }

        impl Show for Value {
            fn show(&self, line: &mut Line<'_>) {
                match self {
                    $(Self::$variant(value) => value.show(line),)*
                    Self::Other(_, bits) => format!("INVALID <{bits}>").show(line),
                }
            }
        }

        $(impl From<$ty> for Value {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        })*

        impl Field<'_> for Value {
            fn decode(input: &mut Decoder<'_>) -> Self {
                match Type::decode(input) {
                    $(Type::$tag => Self::$variant(Field::decode(input)),)*
                    other => Self::Other(other, u64::decode(input)),
                }
            }

            fn encode(&self, output: &mut Encoder<'_>) {
                self.value_type().encode(output);
                match self {
                    $(Self::$variant(value) => value.encode(output),)*
                    Self::Other($(Type::$tag)|*, _) => {
                        output.refusal = Some("`Value::Other` has a type with a variant of its own");
                    }
                    Self::Other(_, bits) => bits.encode(output),
                }
            }
        }
    };
}

values! {
    UINT8 U8(u8),
    UINT16 U16(u16),
    UINT32 U32(u32),
    UINT64 U64(u64),
    INT8 I8(i8),
    INT16 I16(i16),
    INT32 I32(i32),
    INT64 I64(i64),
    FLOAT F32(f32),
    DOUBLE F64(f64),
    STRING String(StringRef),
    ATTRIBUTE Attribute(AttributeRef),
    LOCATION Location(LocationRef),
    REGION Region(RegionRef),
    GROUP Group(GroupRef),
    METRIC Metric(MetricRef),
    COMM Comm(CommRef),
    PARAMETER Parameter(ParameterRef),
    RMA_WIN RmaWin(RmaWinRef),
    SOURCE_CODE_LOCATION SourceCodeLocation(SourceCodeLocationRef),
    CALLING_CONTEXT CallingContext(CallingContextRef),
    INTERRUPT_GENERATOR InterruptGenerator(InterruptGeneratorRef),
    IO_FILE IoFile(IoFileRef),
    IO_HANDLE IoHandle(IoHandleRef),
    LOCATION_GROUP LocationGroup(LocationGroupRef),
}

impl Default for Value {
    fn default() -> Self {
        Self::Other(Type::NONE, 0)
    }
}

/// One entry of an event's attribute list.
pub type Attribute = (AttributeRef, Value);

/// One reading of a metric event.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MetricValue {
    /// Type `UINT64`.
    U64(u64),
    /// Type `INT64`.
    I64(i64),
    /// Type `DOUBLE`.
    F64(f64),
    /// A type that metrics should not have, with its bits.
    Other(Type, u64),
}

impl MetricValue {
    pub(crate) fn to_bits(self) -> (Type, u64) {
        match self {
            Self::U64(value) => (Type::UINT64, value),
            Self::I64(value) => (Type::INT64, value as u64),
            Self::F64(value) => (Type::DOUBLE, value.to_bits()),
            Self::Other(value_type, bits) => (value_type, bits),
        }
    }
}

impl Field<'_> for MetricValue {
    #[inline(always)]
    fn decode(input: &mut Decoder<'_>) -> Self {
        match Field::decode(input) {
            (Type::UINT64, bits) => Self::U64(bits),
            (Type::INT64, bits) => Self::I64(bits as i64),
            (Type::DOUBLE, bits) => Self::F64(f64::from_bits(bits)),
            (other, bits) => Self::Other(other, bits),
        }
    }

    #[inline(always)]
    fn encode(&self, output: &mut Encoder<'_>) {
        self.to_bits().encode(output);
    }
}

/// The global ids for a location's own. An id that the table lacks stays as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdMap {
    /// Global ids, indexed by local id.
    Dense(Vec<u64>),
    /// Pairs of a local and a global id.
    Sparse(Vec<(u64, u64)>),
}

impl Default for IdMap {
    fn default() -> Self {
        Self::Dense(Vec::new())
    }
}

impl Field<'_> for IdMap {
    fn decode(input: &mut Decoder<'_>) -> Self {
        match Field::decode(input) {
            (count, 0u8) => Self::Dense(input.list(count)),
            (count, 1) => Self::Sparse(input.list(count)),
            (_, mode) => {
                input.fail(Fault::MappingMode(mode));
                Self::default()
            }
        }
    }

    fn encode(&self, output: &mut Encoder<'_>) {
        match self {
            Self::Dense(ids) => {
                (ids.len() as u64, 0u8).encode(output);
                ids.iter().for_each(|id| id.encode(output));
            }
            Self::Sparse(pairs) => {
                (pairs.len() as u64, 1u8).encode(output);
                pairs.iter().for_each(|pair| pair.encode(output));
            }
        }
    }
}
