//! Element types, and their names in each format.

use std::fmt;
use std::str::FromStr;

macro_rules! dtypes {
    ($($variant:ident $name:literal $size:literal $descr:literal $short:literal $what:literal;)*) => {
        /// The type of a tensor's elements.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Dtype {
            $(#[doc = $what] $variant,)*
        }

        impl Dtype {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name that numpy or ml_dtypes gives it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The bytes in one element.
            pub fn size(self) -> usize {
                match self { $(Self::$variant => $size,)* }
            }

            /// The type string in an npy header, less the byte order.
            pub(crate) fn descr(self) -> &'static str {
                match self { $(Self::$variant => $descr,)* }
            }

            /// The name in safetensors.
            fn short_name(self) -> &'static str {
                match self { $(Self::$variant => $short,)* }
            }
        }
    };
}

dtypes! {
    Bool "bool" 1 "b1" "BOOL" "A byte that is true unless it is 0.";
    Int8 "int8" 1 "i1" "I8" "`i8`.";
    Int16 "int16" 2 "i2" "I16" "`i16`.";
    Int32 "int32" 4 "i4" "I32" "`i32`.";
    Int64 "int64" 8 "i8" "I64" "`i64`.";
    UInt8 "uint8" 1 "u1" "U8" "`u8`.";
    UInt16 "uint16" 2 "u2" "U16" "`u16`.";
    UInt32 "uint32" 4 "u4" "U32" "`u32`.";
    UInt64 "uint64" 8 "u8" "U64" "`u64`.";
    Float8E4M3 "float8_e4m3fn" 1 "V1" "F8_E4M3" "Four exponent bits, three of mantissa, and no infinity.";
    Float8E5M2 "float8_e5m2" 1 "f1" "F8_E5M2" "The upper byte of a float16.";
    Float16 "float16" 2 "f2" "F16" "IEEE half precision.";
    BFloat16 "bfloat16" 2 "E2" "BF16" "The upper half of an `f32`.";
    Float32 "float32" 4 "f4" "F32" "`f32`.";
    Float64 "float64" 8 "f8" "F64" "`f64`.";
    Float128 "float128" 16 "f16" "F128" "x86's 80-bit `long double` in 16 bytes. It is measured as an `f64`.";
    Complex64 "complex64" 8 "c8" "C64" "A pair of `f32`.";
    Complex128 "complex128" 16 "c16" "C128" "A pair of `f64`.";
    Float8E4M3Fnuz "float8_e4m3fnuz" 1 "V1" "F8_E4M3FNUZ" "AMD's E4M3, with a NaN in the place of -0.";
    Float8E5M2Fnuz "float8_e5m2fnuz" 1 "V1" "F8_E5M2FNUZ" "AMD's E5M2, with a NaN in the place of -0.";
    Float8E8M0 "float8_e8m0fnu" 1 "V1" "F8_E8M0" "The scale of an MX block: a power of two, or NaN.";
    Float6E2M3 "float6_e2m3fn" 1 "V1" "F6_E2M3" "An MX element, in the low six bits of a byte.";
    Float6E3M2 "float6_e3m2fn" 1 "V1" "F6_E3M2" "An MX element, in the low six bits of a byte.";
    Float4E2M1 "float4_e2m1fn" 1 "V1" "F4" "An MX element, in the low four bits of a byte.";
}

impl Dtype {
    /// Whether it is bool or an integer type.
    pub fn is_integer(self) -> bool {
        self.descr().starts_with(['b', 'i', 'u'])
    }

    /// The bits of an element in a file that packs those of less than a byte.
    pub(crate) fn bits(self) -> u64 {
        match self {
            Self::Float4E2M1 => 4,
            Self::Float6E2M3 | Self::Float6E3M2 => 6,
            _ => 8 * self.size() as u64,
        }
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }

    /// Whether an `f32` holds every value exactly.
    pub(crate) fn is_narrow(self) -> bool {
        self.size() <= 2 || self == Self::Float32
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A name that is no element type.
#[derive(Debug, thiserror::Error)]
#[error("unknown element type {0:?}")]
pub struct UnknownDtype(String);

/// Reads the names of numpy, PyTorch, MindSpore and safetensors, in either case.
impl FromStr for Dtype {
    type Err = UnknownDtype;

    fn from_str(text: &str) -> Result<Self, UnknownDtype> {
        let name = text.rsplit('.').next().unwrap_or(text).trim();
        let is_named = |dtype: &Self| {
            [dtype.name(), dtype.short_name()].iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        Self::ALL.iter().copied().find(is_named).ok_or_else(|| UnknownDtype(text.into()))
    }
}

/// The elements in a shape, unless their bytes would overflow.
pub(crate) fn element_count(shape: &[u64], element_size: u64) -> Option<u64> {
    let bound =
        shape.iter().try_fold(element_size.max(1), |product, &length| product.checked_mul(length.max(1)))?;
    (bound <= i64::MAX as u64).then(|| shape.iter().product())
}
