//! npy files, versions 1 to 3.

mod header;
mod screen;

use std::path::Path;
use std::sync::Arc;

use npyz::{DType, Order};

pub(super) use header::{Header, MAGIC};

use super::{Members, checked_count, dotted, require};
use crate::tensor::{Storage, c_strides, fortran_strides};
use crate::{Cause, Dtype, Tensor};

/// What ml_dtypes saves as one raw byte.
const BYTE_FLOATS: [Dtype; 8] = [
    Dtype::Float8E4M3,
    Dtype::Float8E5M2,
    Dtype::Float8E4M3Fnuz,
    Dtype::Float8E5M2Fnuz,
    Dtype::Float8E8M0,
    Dtype::Float6E2M3,
    Dtype::Float6E3M2,
    Dtype::Float4E2M1,
];

impl Header {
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
            Order::Fortran => fortran_strides(&self.shape, size),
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
        let is_stand_in = |&&(_, stand_in): &&(&str, &str)| stand_in == descr;
        let descr = self.foreign.iter().find(is_stand_in).map_or(descr, |(foreign, _)| foreign);
        if let Some(&named) = Dtype::ALL.iter().find(|dtype| dtype.name() == descr) {
            return Ok(named);
        }
        let (candidates, types): (_, &[_]) = match &descr[1..] {
            "V2" => ("bfloat16", &[Dtype::BFloat16, Dtype::Float16]),
            "V1" => ("float8_e4m3fn or float8_e5m2", &BYTE_FLOATS),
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
                        let name = dotted(&self.name, &field.name);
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
