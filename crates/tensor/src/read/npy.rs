//! npy headers, versions 1 to 3.

use std::cell::RefCell;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use npyz::{DType, NpyHeader, Order};
use rustc_hash::FxHashMap;

use super::{Members, checked_count, require};
use crate::tensor::{Storage, c_strides};
use crate::{Cause, Dtype, Tensor};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER: u64 = 256 << 10;
/// Brackets. The parser recurses, and backtracks at each level.
const MAX_NESTING: usize = 10;
const MAX_CACHED_HEADERS: usize = 1024;
const MAX_CACHED_LENGTH: usize = 512;

thread_local! {
    /// Parsing a header costs more than measuring a small tensor, and a dump repeats a few shapes.
    static PARSED: RefCell<FxHashMap<Vec<u8>, Rc<Header>>> = RefCell::default();
}

pub(super) struct Header {
    dtype: DType,
    /// A type that npyz does not know. It is shown raw bytes of the same size instead.
    foreign: Option<&'static str>,
    shape: Vec<u64>,
    order: Order,
    data_offset: u64,
}

impl Header {
    /// Reads the header at the start of `length` bytes.
    pub(super) fn read(mut input: impl Read, length: u64) -> Result<Rc<Self>, Cause> {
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
        check_nesting(text)?;
        let mut text = with_checked_shape(text)?;
        let stand_ins = [("<E2", "<V2"), ("<f1", "<V1"), ("|f1", "<V1")];
        let foreign = stand_ins.into_iter().find(|(descr, _)| text.contains(&format!("'{descr}'")));
        if let Some((descr, stand_in)) = foreign {
            text = text.replace(&format!("'{descr}'"), &format!("'{stand_in}'"));
        }
        let bytes = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
        let header = NpyHeader::from_reader(&bytes[..]).map_err(|error| {
            // A syntax error goes on to quote and underline the whole header.
            let cause: String =
                error.to_string().lines().next().unwrap_or_default().chars().take(120).collect();
            Cause::malformed(format!("invalid npy header: {cause}"))
        })?;
        let foreign = foreign.map(|(descr, _)| descr);
        Ok(Self {
            dtype: header.dtype(),
            foreign,
            shape: header.shape().into(),
            order: header.order(),
            data_offset,
        })
    }

    /// The tensor, or one for each field of a structured array.
    pub(super) fn tensors(
        &self,
        path: &Arc<Path>,
        member: &str,
        storage: &Storage,
        length: u64,
        hints: &[Dtype],
    ) -> Result<Members, Cause> {
        if self.dtype.uses_pickled_array() {
            return Err(Cause::ObjectArray);
        }
        let size = byte_size(&self.dtype)?;
        require(length, self.data_offset, checked_count(&self.shape, size)? * size)?;
        let strides = match self.order {
            Order::C => c_strides(&self.shape, size),
            Order::Fortran => {
                (0..self.shape.len()).map(|axis| self.shape[..axis].iter().product::<u64>() * size).collect()
            }
        };
        let whole =
            Part { name: member.into(), shape: self.shape.clone(), strides, offset: self.data_offset };
        let mut members = Vec::new();
        whole.split(&self.dtype, &mut |part, descr| {
            let tensor = self.element_type(descr, hints).map(|dtype| {
                let packed =
                    Tensor::packed(path, &part.name, dtype, part.shape, storage.clone(), part.offset);
                Tensor { is_big_endian: descr.starts_with('>'), ..packed }.with_strides(part.strides)
            });
            members.push(tensor.map_err(|cause| cause.in_member(path, &part.name)));
        })?;
        Ok(members)
    }

    fn element_type(&self, descr: &str, hints: &[Dtype]) -> Result<Dtype, Cause> {
        let descr = self.foreign.filter(|_| descr.contains('V')).unwrap_or(descr);
        let (candidates, types): (_, &[_]) = match &descr[1..] {
            "V2" => ("bfloat16", &[Dtype::BFloat16, Dtype::Float16]),
            "V1" => ("float8_e4m3fn or float8_e5m2", &[Dtype::Float8E4M3, Dtype::Float8E5M2]),
            "f1" => ("float8_e5m2", &[Dtype::Float8E5M2, Dtype::Float8E4M3]),
            code => {
                let known = Dtype::ALL.iter().copied().find(|dtype| dtype.descr() == code);
                return known.ok_or_else(|| Cause::NotNumeric(descr.into()));
            }
        };
        let hinted = types.iter().copied().find(|dtype| hints.contains(dtype));
        hinted.ok_or_else(|| Cause::NeedsDtype { descr: descr.into(), candidates })
    }
}

/// An array, or one field of all its records.
#[derive(Clone)]
struct Part {
    name: String,
    shape: Vec<u64>,
    strides: Vec<u64>,
    offset: u64,
}

impl Part {
    /// Calls `found` with each part that has a plain type, and that type.
    fn split(mut self, dtype: &DType, found: &mut dyn FnMut(Self, &str)) -> Result<(), Cause> {
        match dtype {
            DType::Plain(descr) => found(self, &descr.to_string()),
            DType::Array(length, element) => {
                self.shape.push(*length);
                self.strides.push(byte_size(element)?);
                checked_count(&self.shape, byte_size(element)?)?;
                self.split(element, found)?;
            }
            DType::Record(fields) => {
                for field in fields {
                    // Padding is a field without a name.
                    if !field.name.is_empty() {
                        let name = [self.name.as_str(), &field.name].join(if self.name.is_empty() {
                            ""
                        } else {
                            "."
                        });
                        Self { name, ..self.clone() }.split(&field.dtype, found)?;
                    }
                    self.offset += byte_size(&field.dtype)?;
                }
            }
        }
        Ok(())
    }
}

fn byte_size(dtype: &DType) -> Result<u64, Cause> {
    dtype.num_bytes().map(|size| size as u64).ok_or_else(|| Cause::malformed("the element size overflows"))
}

fn check_nesting(text: &str) -> Result<(), Cause> {
    let deeper = |depth: usize, byte| match byte {
        b'(' | b'[' | b'{' => (depth < MAX_NESTING).then_some(depth + 1),
        b')' | b']' | b'}' => Some(depth.saturating_sub(1)),
        _ => Some(depth),
    };
    let too_deep =
        || Cause::malformed(format!("invalid npy header: brackets nest more than {MAX_NESTING} deep"));
    text.bytes().try_fold(0, deeper).map(drop).ok_or_else(too_deep)
}

/// npyz multiplies the shape out unchecked, and does not know the `10L` of Python 2.
fn with_checked_shape(text: &str) -> Result<String, Cause> {
    let invalid = || Cause::malformed("invalid npy header: no shape of non-negative integers");
    let mut keys = text.rmatch_indices("shape").map(|(at, key)| &text[at + key.len()..]);
    let value = keys.find_map(|rest| rest.strip_prefix(['\'', '"'])?.trim_start().strip_prefix(':'));
    let value = value.and_then(|value| value.trim_start().strip_prefix(['(', '['])).ok_or_else(invalid)?;
    let (lengths, after) = value.split_at(value.find([')', ']']).ok_or_else(invalid)?);
    let lengths = lengths.replace('L', "");
    let shape = lengths.split(',').map(str::trim).filter(|length| !length.is_empty()).map(|length| {
        length.parse().map_err(|error: std::num::ParseIntError| match error.kind() {
            std::num::IntErrorKind::PosOverflow => Cause::malformed("the shape overflows"),
            _ => invalid(),
        })
    });
    checked_count(&shape.collect::<Result<Vec<u64>, _>>()?, 1)?;
    Ok([&text[..text.len() - value.len()], &lengths, after].concat())
}
