//! What analyses ask about the calls of PyTorch, CUDA, ROCm and CANN.

use proftool_trace::{
    Allocation, Blocking, CollectiveKind, Contribution, Region, RegionKind, Role, Shape, Value, Vocabulary,
    WorkClass,
};

use super::{classes, shapes};

/// PyTorch's `Device Type` of the host.
const HOST: i64 = 0;

/// The meaning of the names and attributes in what [`open`](crate::open) gives, whatever its format.
pub fn vocabulary() -> &'static dyn Vocabulary {
    &Frameworks
}

struct Frameworks;

impl Vocabulary for Frameworks {
    fn class(&self, kernel: &Region, operator: Option<&Region>) -> WorkClass {
        match kernel.kind {
            RegionKind::Communication => WorkClass::Communication,
            RegionKind::Memory => WorkClass::Copy,
            _ => classes::of_kernel(&kernel.name, operator.map_or("", |operator| &operator.name)),
        }
    }

    fn blocking(&self, call: &Region) -> Blocking {
        let is_copy =
            matches!(call.kind, RegionKind::Runtime | RegionKind::Wait) && call.name.contains("Memcpy");
        match call.role {
            _ if is_copy && call.name.contains("Async") => Blocking::BeforeWait,
            _ if is_copy => Blocking::Always,
            Role::DeviceWait => Blocking::Always,
            _ => Blocking::Never,
        }
    }

    fn describes_shape(&self, attribute: &str) -> bool {
        shapes::ATTRIBUTES.contains(&attribute)
    }

    fn shape(&self, call: &Region, attributes: &[(&str, &str)]) -> Option<Shape> {
        shapes::shape(call, attributes)
    }

    fn buffer_bytes(&self, part: Contribution<'_>) -> Option<u64> {
        use CollectiveKind::{AllGather, Gather, ReduceScatter};
        let Contribution { location, call, kind, bytes, members } = part;
        let is_hccl = call.name.starts_with("hcom_");
        match kind {
            // Ascend's tables have the traffic on the links, which depends on the algorithm.
            _ if is_hccl && location.name.starts_with("collectives") => None,
            AllGather | Gather => bytes.checked_mul(members),
            // HCCL counts what a member receives.
            ReduceScatter if is_hccl => bytes.checked_mul(members),
            _ => Some(bytes),
        }
    }

    fn is_allocation(&self, instant: &Region) -> bool {
        instant.name == "[memory]"
    }

    fn describe_allocation(&self, allocation: &mut Allocation, attribute: &str, value: Value<'_>) {
        let Value::Integer(number) = value else { return };
        match attribute {
            "Bytes" => allocation.bytes = number,
            "Addr" => allocation.address = Some(number as u64),
            "Total Allocated" => allocation.total_allocated = number.try_into().ok(),
            "Total Reserved" => allocation.total_reserved = number.try_into().ok(),
            // The host's id is -1.
            "Device Id" => allocation.device = number.try_into().ok(),
            "Device Type" if number == HOST => allocation.device = None,
            _ => {}
        }
    }
}
