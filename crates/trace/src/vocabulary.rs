//! What the names and arguments of an accelerator's calls mean. Parsers know, so that analyses need not.

use crate::{CollectiveKind, Location, Region, Value};

/// What a kernel computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum WorkClass {
    /// A matrix product.
    Gemm,
    /// Fused attention.
    Attention,
    /// A convolution, or one of its gradients.
    Convolution,
    /// Each element of the result comes from one of each input.
    Elementwise,
    /// A sum, a norm, a softmax or the like.
    Reduction,
    /// An exchange with other ranks.
    Communication,
    /// A copy or a fill.
    Copy,
    /// Anything else.
    Other,
}

impl WorkClass {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gemm => "gemm",
            Self::Attention => "attention",
            Self::Convolution => "convolution",
            Self::Elementwise => "elementwise",
            Self::Reduction => "reduction",
            Self::Communication => "communication",
            Self::Copy => "copy",
            Self::Other => "other",
        }
    }
}

/// The inputs of one call of an operator or kernel, and the work that they amount to.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Shape {
    /// A JSON array with the dimensions of each argument. A copy has only `bytes`.
    pub dims: Option<String>,
    /// The type of the elements of the first tensor.
    pub element_type: Option<String>,
    /// Floating-point operations, with a multiplication and an addition as two.
    pub flops: Option<u64>,
    /// What a copy moves, or what elementwise work reads and writes.
    pub bytes: Option<u64>,
}

/// A block of memory that was taken or given back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// The number of the accelerator, or `None` for the host.
    pub device: Option<u32>,
    /// The size, which is negative for a release.
    pub bytes: i64,
    /// What tells the block from all others that are live.
    pub address: Option<u64>,
    /// All that is allocated afterwards, with what was allocated before the capture.
    pub total_allocated: Option<u64>,
    /// All that the allocator holds afterwards.
    pub total_reserved: Option<u64>,
}

/// Whether a host's call waits for the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blocking {
    /// It does not.
    Never,
    /// It does.
    Always,
    /// It starts a copy. If its operator then waits, the two are one blocking copy.
    BeforeWait,
}

/// One member's part in a collective, as far as its size depends on it.
#[derive(Clone, Copy, Debug)]
pub struct Contribution<'a> {
    /// Where it ran.
    pub location: &'a Location,
    /// The call or kernel.
    pub call: &'a Region,
    /// What the collective does.
    pub kind: CollectiveKind,
    /// As in [`Collective::bytes`](crate::Collective::bytes).
    pub bytes: u64,
    /// The size of the group.
    pub members: u64,
}

/// Reads the names and attributes that frameworks and vendors write.
pub trait Vocabulary: Sync {
    /// What a kernel computes, given the operator that launched it.
    fn class(&self, kernel: &Region, operator: Option<&Region>) -> WorkClass;

    /// Whether a host's call waits for the device.
    fn blocking(&self, call: &Region) -> Blocking;

    /// Whether [`shape`](Self::shape) reads the attribute of this name.
    fn describes_shape(&self, attribute: &str) -> bool;

    /// The shape of a call that has these attributes, by name and as text.
    fn shape(&self, call: &Region, attributes: &[(&str, &str)]) -> Option<Shape>;

    /// The size of a collective's larger buffer, input or output. Each writer counts a member's bytes its own way.
    fn buffer_bytes(&self, part: Contribution<'_>) -> Option<u64>;

    /// Whether an instant of this name is an allocation or a release.
    fn is_allocation(&self, instant: &Region) -> bool;

    /// Fills in what one attribute of such an instant says.
    fn describe_allocation(&self, allocation: &mut Allocation, attribute: &str, value: Value<'_>);
}
