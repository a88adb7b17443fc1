//! One type for each id space, so that mixing two fails to compile.

use crate::MappingType;
use crate::codec::{Decoder, Encoder, Field};

macro_rules! references {
    ($($(#[$doc:meta])* $name:ident($int:ty) $(mapped by $mapping:ident)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $int);

        impl $name {
            /// Refers to nothing. This is also the default.
            pub const UNDEFINED: Self = Self(<$int>::MAX);
        }

        impl Default for $name {
            fn default() -> Self {
                Self::UNDEFINED
            }
        }

        impl Field<'_> for $name {
            #[inline(always)]
            fn decode(input: &mut Decoder<'_>) -> Self {
                let id = <$int>::decode(input);
                $(let id = input.corrections.map(MappingType::$mapping, id.into()) as $int;)?
                Self(id)
            }

            #[inline(always)]
            fn encode(&self, output: &mut Encoder<'_>) {
                self.0.encode(output);
            }
        }
    )*};
}

references! {
    /// The id of a string.
    StringRef(u32) mapped by STRING;
    /// The id of an attribute.
    AttributeRef(u32) mapped by ATTRIBUTE;
    /// The id of a location: a thread, an accelerator stream or a source of metrics.
    LocationRef(u64) mapped by LOCATION;
    /// The id of a region.
    RegionRef(u32) mapped by REGION;
    /// The id of a group.
    GroupRef(u32) mapped by GROUP;
    /// The id of a metric class or a metric instance.
    MetricRef(u32) mapped by METRIC;
    /// The id of a communicator or an inter-communicator.
    CommRef(u32) mapped by COMM;
    /// The id of a parameter.
    ParameterRef(u32) mapped by PARAMETER;
    /// The id of a window for remote memory access.
    RmaWinRef(u32) mapped by RMA_WIN;
    /// The id of a source code location.
    SourceCodeLocationRef(u32) mapped by SOURCE_CODE_LOCATION;
    /// The id of a calling context.
    CallingContextRef(u32) mapped by CALLING_CONTEXT;
    /// The id of an interrupt generator.
    InterruptGeneratorRef(u32) mapped by INTERRUPT_GENERATOR;
    /// The id of a regular file or a directory.
    IoFileRef(u32) mapped by IO_FILE;
    /// The id of an I/O handle.
    IoHandleRef(u32) mapped by IO_HANDLE;
    /// The id of a location group: a process or an accelerator context.
    LocationGroupRef(u32) mapped by LOCATION_GROUP;
    /// The id of an I/O paradigm.
    IoParadigmRef(u8);
    /// The id of a node of the system tree.
    SystemTreeNodeRef(u32);
    /// The id of a call site.
    CallsiteRef(u32);
    /// The id of a call path.
    CallpathRef(u32);
    /// The id of one counter of a metric class.
    MetricMemberRef(u32);
    /// The id of a dimension of a Cartesian topology.
    CartDimensionRef(u32);
    /// The id of a Cartesian topology.
    CartTopologyRef(u32);
    /// The id of a kind of marker.
    MarkerRef(u32);
}
