//! A tensor in the caller's memory.

use super::DumpError;
use crate::Dtype;
use crate::dtype::element_count;
use crate::read::MAX_AXES;

/// A Rust type that is an element type. A pair of floats is a complex number.
///
/// For any other, there is [`TensorView::from_bytes`].
pub trait Scalar: sealed::Sealed {
    /// The element type that it is.
    const DTYPE: Dtype;
}

mod sealed {
    pub trait Sealed: bytemuck::NoUninit {}
}

macro_rules! scalars {
    ($($type:ty => $dtype:ident),* $(,)?) => {
        $(impl sealed::Sealed for $type {})*
        $(impl Scalar for $type { const DTYPE: Dtype = Dtype::$dtype; })*
    };
}

scalars! {
    bool => Bool, i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64,
    u8 => UInt8, u16 => UInt16, u32 => UInt32, u64 => UInt64,
    half::f16 => Float16, half::bf16 => BFloat16, f32 => Float32, f64 => Float64,
    [f32; 2] => Complex64, [f64; 2] => Complex128,
}

/// An operator that a [`Dumper`](super::Dumper) has recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperatorId(pub(super) Option<usize>);

/// Borrowed elements in C order, with their shape and type. They are checked when they are dumped.
#[derive(Clone, Copy, Debug)]
pub struct TensorView<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) shape: &'a [usize],
    pub(super) dtype: Dtype,
    pub(super) producer: OperatorId,
}

impl<'a> TensorView<'a> {
    /// A view of a typed slice. An empty shape holds one element.
    pub fn new<T: Scalar>(elements: &'a [T], shape: &'a [usize]) -> Self {
        Self::from_bytes(bytemuck::cast_slice(elements), shape, T::DTYPE)
    }

    /// A view of bytes in the machine's order, which need not be aligned.
    pub fn from_bytes(bytes: &'a [u8], shape: &'a [usize], dtype: Dtype) -> Self {
        Self { bytes, shape, dtype, producer: OperatorId(None) }
    }

    /// Says which operator made this input, so that a fault in it can be traced there.
    #[must_use]
    pub fn produced_by(self, producer: OperatorId) -> Self {
        Self { producer, ..self }
    }

    /// The shape, if it agrees with the data.
    pub(super) fn checked_shape(&self) -> Result<Vec<u64>, DumpError> {
        let shape: Vec<_> = self.shape.iter().map(|&length| length as u64).collect();
        let size = self.dtype.size() as u64;
        if shape.len() > MAX_AXES {
            return Err(DumpError::TooManyAxes(shape.len()));
        }
        if element_count(&shape, size).map(|count| count * size) != Some(self.bytes.len() as u64) {
            return Err(DumpError::LengthMismatch {
                length: self.bytes.len(),
                dtype: self.dtype,
                shape: self.shape.into(),
            });
        }
        Ok(shape)
    }
}
