//! numpy's arrays, which a checkpoint has in its pickle. The state of a random generator is one.

use std::path::Path;
use std::sync::Arc;

use proftool_pickle::{Id, Pickle, Value};

use crate::read::{MAX_AXES, checked_count, require};
use crate::tensor::{Storage, fortran_strides};
use crate::{Cause, Dtype, Tensor};

#[derive(Clone, Copy)]
pub(super) struct Parts {
    shape: Id,
    dtype: Id,
    is_fortran: bool,
    data: Id,
}

impl Parts {
    /// Those of the array that a call to one of numpy's functions makes, if it makes one.
    pub(super) fn of(
        pickle: &Pickle<'_>,
        function: &str,
        arguments: &[Id],
        state: Option<Id>,
    ) -> Option<Self> {
        match (function, arguments, state.and_then(|state| pickle.sequence(state))) {
            ("_reconstruct", _, Some(&[_, shape, dtype, order, data, ..])) => {
                Some(Self { shape, dtype, is_fortran: pickle.integer(order) == Some(1), data })
            }
            ("_frombuffer", &[data, dtype, shape, order, ..], _) => {
                Some(Self { shape, dtype, is_fortran: pickle.text(order) == Some("F"), data })
            }
            _ => None,
        }
    }
}

pub(super) fn read(pickle: &Pickle<'_>, parts: Parts, path: &Arc<Path>, name: &str) -> Result<Tensor, Cause> {
    let damaged = || Cause::malformed("data.pkl does not describe an array");
    let (code, is_big_endian) = type_code(pickle, parts.dtype).ok_or_else(damaged)?;
    let dtype = Dtype::ALL.iter().copied().find(|dtype| dtype.descr() == code && !code.starts_with('V'));
    let dtype = dtype.ok_or_else(|| Cause::NotNumeric(code.chars().take(16).collect()))?;
    let lengths =
        pickle.sequence(parts.shape).filter(|lengths| lengths.len() <= MAX_AXES).ok_or_else(damaged)?;
    let shape: Option<Vec<u64>> = lengths.iter().map(|&id| pickle.integer(id)?.try_into().ok()).collect();
    let (shape, bytes) = shape.zip(bytes(pickle, parts.data)).ok_or_else(damaged)?;
    let size = dtype.size() as u64;
    let needed = checked_count(&shape, size)? * size;
    require(bytes.len() as u64, 0, needed)?;
    if bytes.len() as u64 > needed {
        return Err(damaged());
    }
    let strides = parts.is_fortran.then(|| fortran_strides(&shape, size));
    let tensor = Tensor {
        is_big_endian,
        ..Tensor::packed(path, name, dtype, shape, Storage::Memory(bytes.into()), 0)
    };
    Ok(strides.into_iter().fold(tensor, Tensor::with_strides))
}

/// `f8`, and whether the highest byte comes first.
fn type_code<'a>(pickle: &Pickle<'a>, dtype: Id) -> Option<(&'a str, bool)> {
    let Value::Call { arguments, state, .. } = pickle[dtype] else { return None };
    let order = pickle.text(*pickle.sequence(state?)?.get(1)?)?;
    Some((pickle.text(*pickle.sequence(arguments)?.first()?)?, order == ">"))
}

/// Protocol 2 writes bytes as a call that encodes a text in Latin-1.
fn bytes(pickle: &Pickle<'_>, data: Id) -> Option<Vec<u8>> {
    match pickle[data] {
        Value::Bytes(bytes) => Some(bytes.into()),
        Value::Call { arguments, .. } => match pickle.sequence(arguments)? {
            [] => Some(Vec::new()),
            &[text, ..] => pickle.text(text)?.chars().map(|c| u8::try_from(c).ok()).collect(),
        },
        _ => None,
    }
}
