//! Global definitions: the things that events refer to.
//!
//! Each struct has a `Default` in which references are undefined, so a writer fills in only what
//! it knows. Names, descriptions, units and files are references to [`StringDef`]s.

use super::legacy;
use crate::constants::{self, *};
use crate::ids::*;
use crate::{Text, Value};

records! {
    /// A global definition.
    enum Definition;

    /// The clock of all timestamps: `(time - global_offset) / ticks_per_second` is seconds.
    /// `realtime_ns` is the Unix time of the offset, or `u64::MAX` when it is not known.
    5 ClockProperties { ticks_per_second: u64, global_offset: u64, trace_length: u64, realtime_ns: u64 = u64::MAX }
        => "CLOCK_PROPERTIES"
        ["Ticks per Seconds": ticks_per_second, "Global Offset": global_offset, "Length": trace_length,
         "Date": Date(realtime_ns)];
    /// Names a programming model that the trace uses.
    6 ParadigmDef { paradigm: Paradigm, name: StringRef, class: ParadigmClass } => "PARADIGM" (paradigm.0)
        ["": paradigm.to_string(), "Name": name, "Class": class];
    /// A property of a programming model.
    7 ParadigmProperty { paradigm: Paradigm, property: constants::ParadigmProperty, value: Value }
        => "PARADIGM_PROPERTY" ["Paradigm": paradigm, "Property": property, "": Setting(property, value)];
    /// An I/O library that the trace uses.
    8 IoParadigm {
        id: IoParadigmRef, identification: StringRef, name: StringRef, class: IoParadigmClass,
        flags: IoParadigmFlags, properties: Vec<(IoParadigmProperty, Value)> as Short,
    } => "IO_PARADIGM" (id.0)
        ["Identification": identification, "Name": name, "Class": class, "Flags": flags,
         "": Counted("Property", properties)];
    /// A string.
    10 StringDef { id: StringRef, text: Text } => "STRING" (id.0) ["": text];
    /// A key for the attribute lists of events.
    11 Attribute { id: AttributeRef, name: StringRef, value_type: Type, description: StringRef = StringRef::UNDEFINED }
        => "ATTRIBUTE" (id.0) ["Name": name, "Description": description, "Type": value_type];
    /// A part of the machine, such as a rack or a host.
    12 SystemTreeNode { id: SystemTreeNodeRef, name: StringRef, class_name: StringRef, parent: SystemTreeNodeRef }
        => "SYSTEM_TREE_NODE" (id.0) ["Name": name, "Class": class_name, "Parent": parent];
    /// A process or an accelerator context.
    13 LocationGroup {
        id: LocationGroupRef, name: StringRef, group_type: LocationGroupType, parent: SystemTreeNodeRef,
        creator: LocationGroupRef = LocationGroupRef::UNDEFINED,
    } => "LOCATION_GROUP" (id.0) ["Name": name, "Type": group_type, "Parent": parent, "Creator": creator];
    /// A thread, stream or source of metrics, with an event file of its own. Some producers get
    /// `event_count` wrong.
    14 Location {
        id: LocationRef, name: StringRef, location_type: LocationType, event_count: u64, group: LocationGroupRef,
    } => "LOCATION" (id.0) ["Name": name, "Type": location_type, "# Events": event_count, "Group": group];
    /// A function, loop or other stretch of code. `canonical_name` is usually the mangled one.
    15 Region {
        id: RegionRef, name: StringRef, description: StringRef,
        #[legacy old_type: u8 = legacy::region_type(*role, *paradigm, *flags)]
        source_file: StringRef, begin_line: u32, end_line: u32,
        canonical_name: StringRef = name,
        role: RegionRole = legacy::region(old_type).0,
        paradigm: Paradigm = legacy::region(old_type).1,
        flags: RegionFlags = legacy::region(old_type).2,
    } => "REGION" (id.0)
        ["Name": Aka(name, canonical_name), "Descr.": description, "Role": role, "Paradigm": paradigm,
         "Flags": flags, "File": source_file, "Begin": begin_line, "End": end_line];
    /// The place of a call. Deprecated since OTF2 2.0.
    16 Callsite { id: CallsiteRef, source_file: StringRef, line: u32, entered: RegionRef, left: RegionRef }
        => "CALLSITE" (id.0)
        ["File": source_file, "Line Number": line, "Entered Region": entered, "Left Region": left];
    /// A node of the call tree.
    17 Callpath { id: CallpathRef, parent: CallpathRef, region: RegionRef } => "CALLPATH" (id.0)
        ["Parent": parent, "Region": region];
    /// A list of ids or ranks, as `group_type` says.
    18 Group {
        id: GroupRef, name: StringRef,
        #[legacy old_type: u8 = legacy::group_type(*group_type, *paradigm, *flags)]
        members: Vec<u64>,
        group_type: GroupType = legacy::group(old_type).0,
        paradigm: Paradigm = legacy::group(old_type).1,
        flags: GroupFlags = GroupFlags::NONE,
    } => "GROUP" (id.0)
        ["Name": name, "Type": group_type, "Paradigm": paradigm, "Flags": flags,
         "": Members(group_type, paradigm, members)];
    /// One counter. A reading times `base` to the `exponent` is in `unit`.
    19 MetricMember {
        id: MetricMemberRef, name: StringRef, description: StringRef, metric_type: MetricType, mode: MetricMode,
        value_type: Type, base: Base, exponent: i64, unit: StringRef,
    } => "METRIC_MEMBER" (id.0)
        ["Name": name, "Descr.": description, "Type": metric_type, "Mode": mode, "Value Type": value_type,
         "Base": base, "Exponent": exponent, "Unit": unit];
    /// Counters that are read together.
    20 MetricClass {
        id: MetricRef, members: Vec<MetricMemberRef> as Short, occurrence: MetricOccurrence,
        recorder_kind: RecorderKind = RecorderKind::UNKNOWN,
    } => "METRIC_CLASS" (id.0) ["Occurrence": occurrence, "Kind": recorder_kind, "": Counted("Member", members)];
    /// A metric class that `recorder` reads on behalf of `scope`, an id of the kind `scope_kind`.
    21 MetricInstance { id: MetricRef, class: MetricRef, recorder: LocationRef, scope_kind: MetricScope, scope: u64 }
        => "METRIC_INSTANCE" (id.0) ["Class": class, "Recorder": recorder, "Scope": Scope(scope_kind, scope)];
    /// A communicator.
    22 Comm { id: CommRef, name: StringRef, group: GroupRef, parent: CommRef, flags: CommFlags = CommFlags::NONE }
        => "COMM" (id.0) ["Name": name, "Group": group, "Parent": parent, "Flags": flags];
    /// A key for parameter events.
    23 Parameter { id: ParameterRef, name: StringRef, parameter_type: ParameterType } => "PARAMETER" (id.0)
        ["Name": name, "Type": parameter_type];
    /// A window for remote memory access.
    24 RmaWin { id: RmaWinRef, name: StringRef, comm: CommRef, flags: RmaWinFlags = RmaWinFlags::CREATE_DESTROY_EVENTS }
        => "RMA_WIN" (id.0) ["Name": name, "Communicator": comm, "Flags": flags];
    /// A location that records a metric class.
    25 MetricClassRecorder { metric: MetricRef, recorder: LocationRef } => "METRIC_CLASS_RECORDER"
        ["Class": metric, "Recorder": recorder];
    /// A named value on a node of the system tree.
    26 SystemTreeNodeProperty {
        node: SystemTreeNodeRef, name: StringRef,
        #[legacy string: StringRef = legacy::string_value(value)]
        value: Value = Value::String(string),
    } => "SYSTEM_TREE_NODE_PROPERTY" ["System Tree Node": node, "Name": name, "": Typed(value)];
    /// The hardware that a node of the system tree stands for.
    27 SystemTreeNodeDomain { node: SystemTreeNodeRef, domain: SystemTreeDomain } => "SYSTEM_TREE_NODE_DOMAIN"
        ["System Tree Node": node, "Domain": domain];
    /// A named value on a location group.
    28 LocationGroupProperty {
        group: LocationGroupRef, name: StringRef,
        #[legacy string: StringRef = legacy::string_value(value)]
        value: Value = Value::String(string),
    } => "LOCATION_GROUP_PROPERTY" ["Location Group": group, "Name": name, "": Typed(value)];
    /// A named value on a location.
    29 LocationProperty {
        location: LocationRef, name: StringRef,
        #[legacy string: StringRef = legacy::string_value(value)]
        value: Value = Value::String(string),
    } => "LOCATION_PROPERTY" ["Location": location, "Name": name, "": Typed(value)];
    /// A dimension of a Cartesian topology.
    30 CartDimension { id: CartDimensionRef, name: StringRef, size: u32, periodicity: CartPeriodicity }
        => "CART_DIMENSION" (id.0) ["Name": name, "Size": size, "Periodicity": periodicity];
    /// A grid over the ranks of a communicator.
    31 CartTopology { id: CartTopologyRef, name: StringRef, comm: CommRef, dimensions: Vec<CartDimensionRef> as Short }
        => "CART_TOPOLOGY" (id.0) ["Name": name, "Communicator": comm, "": Dimensions(dimensions)];
    /// A rank's place in a grid.
    32 CartCoordinate { topology: CartTopologyRef, rank: u32, coordinates: Vec<u32> as Short } => "CART_COORDINATE"
        ["Cartesian Topology": topology, "Rank": Rank(rank, topology), "": Coordinates(coordinates)];
    /// A line of a source file.
    33 SourceCodeLocation { id: SourceCodeLocationRef, file: StringRef, line: u32 } => "SOURCE_CODE_LOCATION" (id.0)
        ["File": file, "Line Number": line];
    /// A frame of a call stack, below `parent`.
    34 CallingContext {
        id: CallingContextRef, region: RegionRef, source: SourceCodeLocationRef, parent: CallingContextRef,
    } => "CALLING_CONTEXT" (id.0) ["Region": region, "Source code location": source, "Parent": parent];
    /// A named value on a calling context.
    35 CallingContextProperty { context: CallingContextRef, name: StringRef, value: Value }
        => "CALLING_CONTEXT_PROPERTY" ["Calling Context": context, "Name": name, "": Typed(value)];
    /// A source of samples, firing every `period` times `base` to the `exponent` seconds or counts.
    36 InterruptGenerator {
        id: InterruptGeneratorRef, name: StringRef, mode: InterruptGeneratorMode, base: Base, exponent: i64,
        period: u64,
    } => "INTERRUPT_GENERATOR" (id.0)
        ["Name": name, "Mode": mode, "Base": base, "Exponent": exponent, "Period": period];
    /// A named value on a file.
    37 IoFileProperty { file: IoFileRef, name: StringRef, value: Value } => "IO_FILE_PROPERTY"
        ["File": file, "Name": name, "": Typed(value)];
    /// A file, visible within `scope`.
    38 IoRegularFile { id: IoFileRef, name: StringRef, scope: SystemTreeNodeRef } => "IO_REGULAR_FILE" (id.0)
        ["Name": name, "Scope": scope];
    /// A directory, visible within `scope`.
    39 IoDirectory { id: IoFileRef, name: StringRef, scope: SystemTreeNodeRef } => "IO_DIRECTORY" (id.0)
        ["Name": name, "Scope": scope];
    /// A file descriptor or its like.
    40 IoHandle {
        id: IoHandleRef, name: StringRef, file: IoFileRef, io_paradigm: IoParadigmRef, flags: IoHandleFlags,
        comm: CommRef, parent: IoHandleRef,
    } => "IO_HANDLE" (id.0)
        ["Name": name, "File": file, "I/O Paradigm": io_paradigm, "Flags": flags, "Communicator": comm,
         "Parent": parent];
    /// The state of a handle that was open before recording began.
    41 IoPreCreatedHandleState { handle: IoHandleRef, mode: IoAccessMode, status_flags: IoStatusFlags }
        => "IO_PRE_CREATED_HANDLE_STATE" ["Handle": handle, "Access Mode": mode, "Status Flags": status_flags];
    /// A parameter's value on a call path.
    42 CallpathParameter { callpath: CallpathRef, parameter: ParameterRef, value: Value } => "CALLPATH_PARAMETER"
        ["Callpath": callpath, "Parameter": parameter, "": Typed(value)];
    /// A communicator between two groups.
    43 InterComm {
        id: CommRef, name: StringRef, group_a: GroupRef, group_b: GroupRef, common: CommRef, flags: CommFlags,
    } => "INTER_COMM" (id.0)
        ["name": name, "Group A": group_a, "Group B": group_b, "Common Communicator": common, "Flags": flags];
}
