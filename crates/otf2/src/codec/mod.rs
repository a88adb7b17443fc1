//! The primitive encodings, in both directions.

mod decoder;
mod encoder;
mod fields;

use byteorder::{BigEndian, ByteOrder as _, LittleEndian};

pub(crate) use decoder::{Decoder, Fault, LOW_BYTES, Lists};
pub(crate) use encoder::Encoder;
pub(crate) use fields::{Encoding, Field, Short, Time, Usual};

/// Type bytes that frame the records of a file.
pub(crate) mod tag {
    pub(crate) const END_OF_CHUNK: u8 = 0;
    pub(crate) const END_OF_BUFFER: u8 = 1;
    pub(crate) const END_OF_FILE: u8 = 2;
    pub(crate) const CHUNK_HEADER: u8 = 3;
    /// No record has this type or a lower one.
    pub(crate) const LAST_RESERVED: u8 = 4;
    pub(crate) const TIMESTAMP: u8 = 5;
    pub(crate) const ATTRIBUTE_LIST: u8 = 6;
}

pub(crate) const CHUNK_HEADER_SIZE: usize = 18;
pub(crate) const TIMESTAMP_SIZE: usize = 9;
pub(crate) const CHUNK_SIZES: std::ops::RangeInclusive<u64> = 256 << 10..=16 << 20;
pub(crate) const THUMBNAIL_CHUNK_SIZE: u64 = 1 << 20;
/// As a size byte, all bits set; as a length byte, eight bytes of length follow.
pub(crate) const ESCAPE: u8 = 0xFF;

/// The byte order of a file's integers. Each file of an archive states its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant byte first.
    #[default]
    Little,
    /// Most significant byte first.
    Big,
}

impl ByteOrder {
    pub(crate) fn mark(self) -> u8 {
        match self {
            Self::Little => 0x42,
            Self::Big => 0x23,
        }
    }

    pub(crate) fn from_mark(mark: u8) -> Option<Self> {
        [Self::Little, Self::Big].into_iter().find(|order| order.mark() == mark)
    }

    #[inline(always)]
    pub(crate) fn read_u64(self, bytes: &[u8]) -> u64 {
        match self {
            Self::Little => LittleEndian::read_u64(bytes),
            Self::Big => BigEndian::read_u64(bytes),
        }
    }

    #[inline(always)]
    pub(crate) fn u64_bytes(self, value: u64) -> [u8; 8] {
        match self {
            Self::Little => value.to_le_bytes(),
            Self::Big => value.to_be_bytes(),
        }
    }
}
