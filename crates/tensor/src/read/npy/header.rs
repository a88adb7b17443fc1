//! The header of an npy file.

use std::cell::RefCell;
use std::io::Read;
use std::rc::Rc;

use npyz::{DType, NpyHeader, Order};
use rustc_hash::FxHashMap;

use super::screen::{Screened, StandIn, screen};
use crate::Cause;
use crate::read::require;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
/// A header takes about 100 bytes, and more only for the fields of a structured array.
const MAX_HEADER: u64 = 256 << 10;
/// These keep each thread's cache of headers to about a megabyte.
const MAX_CACHED_HEADERS: usize = 1024;
const MAX_CACHED_LENGTH: usize = 512;

thread_local! {
    /// Parsing a header costs more than measuring a small tensor, and a dump repeats a few shapes.
    static PARSED: RefCell<FxHashMap<Vec<u8>, Rc<Header>>> = RefCell::default();
}

pub(crate) struct Header {
    pub(super) dtype: DType,
    /// The types that npyz does not know, and what it was shown instead.
    pub(super) foreign: Vec<StandIn>,
    pub(super) shape: Vec<u64>,
    pub(super) order: Order,
    pub(super) data_offset: u64,
}

impl Header {
    /// Reads the header at the start of `length` bytes.
    pub(crate) fn read(mut input: impl Read, length: u64) -> Result<Rc<Self>, Cause> {
        let mut preamble = [0; 12];
        require(length, 0, 10)?;
        input.read_exact(&mut preamble[..10])?;
        let start = match preamble[6] {
            _ if !preamble.starts_with(MAGIC) => return Err(Cause::UnknownFormat),
            1 => 10,
            2 | 3 => 12,
            major => {
                return Err(Cause::malformed(format!(
                    "unknown npy version {major}.{} at byte 6",
                    preamble[7]
                )));
            }
        };
        require(length, 0, start as u64)?;
        input.read_exact(&mut preamble[10..start])?;
        let size = u32::from_le_bytes([preamble[8], preamble[9], preamble[10], preamble[11]]).into();
        if size > MAX_HEADER {
            return Err(Cause::malformed(format!(
                "the header claims {size} bytes at byte 8, and the limit is {MAX_HEADER}"
            )));
        }
        require(length, start as u64, size)?;
        let mut bytes = vec![0; start + size as usize];
        bytes[..start].copy_from_slice(&preamble[..start]);
        input.read_exact(&mut bytes[start..])?;
        PARSED.with_borrow_mut(|parsed| {
            if let Some(header) = parsed.get(&bytes) {
                return Ok(Rc::clone(header));
            }
            let text = match preamble[6] {
                3 => String::from_utf8_lossy(&bytes[start..]).into_owned(),
                _ => bytes[start..].iter().copied().map(char::from).collect(),
            };
            let header = Rc::new(Self::parse(text.trim(), bytes.len() as u64)?);
            if parsed.len() < MAX_CACHED_HEADERS && bytes.len() <= MAX_CACHED_LENGTH {
                parsed.insert(bytes, Rc::clone(&header));
            }
            Ok(header)
        })
    }

    fn parse(text: &str, data_offset: u64) -> Result<Self, Cause> {
        let Screened { text, foreign } = screen(text)?;
        let bytes = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
        let header = NpyHeader::from_reader(&bytes[..]).map_err(|error| {
            // A syntax error goes on to quote and underline the whole header.
            let cause: String =
                error.to_string().lines().next().unwrap_or_default().chars().take(120).collect();
            Cause::malformed(format!("invalid npy header: {cause}"))
        })?;
        Ok(Self {
            dtype: header.dtype(),
            foreign,
            shape: header.shape().into(),
            order: header.order(),
            data_offset,
        })
    }
}
