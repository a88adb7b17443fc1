"""The fields of each answer about a trace. They are those of the command's JSON."""

from ._records import Record, Result, Table


class Cause(Record):
    region: str
    rank: int | None
    path: list[str]
    cost_ns: int
    file: str | None
    line: int | None
    function: str | None


class RankGroup(Record):
    ranks: list[int]
    is_culprit: bool
    state: str
    path: list[str]
    text: str


class Finding(Record):
    kind: str
    is_fault: bool
    reason: str | None
    rank: int | None
    ranks: list[int]
    nodes: list[str]
    region: str | None
    cost_ns: int
    gain_ns: int | None
    text: str
    advice: str
    file: str | None
    line: int | None
    command: str
    causes: Table[Cause]
    wait_region: str | None
    waited_ns: int | None
    late_ns: int | None
    rank_groups: Table[RankGroup] | None


class Unmeasured(Record):
    kind: str
    text: str


class Efficiency(Record):
    load_balance: float
    communication: float
    parallel: float
    serialisation: float | None
    transfer: float | None
    threads: float | None
    hybrid: float | None


class Region(Record):
    name: str
    calls: int
    inclusive_ns: int
    exclusive_ns: int
    min_ns: int
    mean_ns: int
    max_ns: int
    max_rank: int | None
    imbalance: float | None
    file: str | None
    line: int | None
    kind: str
    host_ns: int
    device_ns: int
    counters: dict[str, dict[str, float]] | None


class _Overview(Result):
    format: str
    creator: str | None
    events: int
    duration_ns: int
    start_ns: int | None
    rank_count: int
    location_count: int


class Summary(_Overview):
    run_ns: int
    communication_ns: int
    start_up_ns: int
    messages: int
    message_bytes: int
    efficiency: Efficiency | None
    device_efficiency: float | None
    findings: Table[Finding]
    always_last_rank: int | None
    unmeasured: Table[Unmeasured]
    top_regions: Table[Region]


class Location(Record):
    name: str
    rank: int | None
    id: int
    kind: str
    events: int
    start_ns: int | None
    end_ns: int | None


class Counter(Record):
    name: str
    unit: str


class Info(_Overview):
    locations: Table[Location]
    counters: Table[Counter]


class RankRegion(Record):
    name: str
    rank: int | None
    calls: int
    inclusive_ns: int
    exclusive_ns: int
    counters: dict[str, dict[str, float]] | None


class CallPath(Record):
    id: int
    parent: int | None
    depth: int
    name: str
    calls: int
    inclusive_ns: int
    exclusive_ns: int


class Launches(Record):
    name: str | None
    kernel: str | None
    operator: str | None
    file: str | None
    line: int | None
    function: str | None
    kernels: int
    device_ns: int
    inclusive_ns: int | None


class Shape(Record):
    operator: str | None
    dims: object
    element_type: str | None
    class_: str
    kernel: str | None
    calls: int
    device_ns: int
    flops: float | None
    bytes: float | None
    flops_per_second: float | None
    bytes_per_second: float | None
    lost_ns: int | None


class Sync(Record):
    operator: str | None
    file: str | None
    line: int | None
    function: str | None
    calls: int
    blocked_ns: int


class Profile(Result):
    total_ns: int
    host_ns: int
    device_ns: int
    launched_earlier_ns: int
    regions: Table[Region]
    operators: Table[Launches]
    lines: Table[Launches]
    kernels: Table[Launches]
    per_rank: Table[RankRegion] | None
    tree: Table[CallPath] | None
    modules: Table[Launches] | None
    annotations: Table[Launches] | None
    classes: Table[Launches] | None
    shapes: Table[Shape] | None
    syncs: Table[Sync] | None


class Owner(Record):
    bytes: int
    blocks: int
    operator: str | None
    module: str | None
    file: str | None
    line: int | None
    function: str | None


class StepMemory(Record):
    step: int
    peak_bytes: int
    end_bytes: int
    growth_bytes: int | None


class DeviceMemory(Record):
    rank: int | None
    device: int | None
    peak_bytes: int
    peak_ns: int
    peak_step: int | None
    reserved_at_peak_bytes: int | None
    peak_reserved_bytes: int | None
    owners: Table[Owner]
    earlier_bytes: int
    steps: Table[StepMemory]
    growth_per_step_bytes: int | None


class Memory(Result):
    devices: Table[DeviceMemory]


class Times(Record):
    rank: int
    step: int | None
    device: int | None
    span_ns: int
    compute_ns: int
    communication_ns: int
    overlap_ns: int
    memory_ns: int
    idle_ns: int
    host_wait_ns: int
    between_kernels_ns: int


class Breakdown(Result):
    basis: str
    ranks: Table[Times]
    steps: Table[Times]
    devices: Table[Times]
    efficiency: Efficiency | None
    device_efficiency: float | None


class Waiting(Record):
    rank: int
    name: str | None
    step: int | None
    path: list[str] | None
    late_sender_ns: int
    late_receiver_ns: int
    collective_ns: int
    thread_barrier_ns: int
    lock_ns: int


class RankWaiting(Waiting):
    caused_ns: int
    originated_ns: int
    clock_offset_ns: int


class WaitCause(Record):
    region: str
    rank: int
    path: list[str]
    file: str | None
    line: int | None
    function: str | None
    direct_ns: int
    total_ns: int
    waiter: str


class Waits(Result):
    ranks: Table[RankWaiting]
    regions: Table[Waiting]
    steps: Table[Waiting]
    paths: Table[Waiting]
    causes: Table[WaitCause]
    unmeasured: Table[Unmeasured]
    matched_messages: int
    matched_collectives: int


class Link(Record):
    from_: int
    to: int
    messages: int
    bytes: int
    transport: str | None
    time_ns: int | None
    bytes_per_second: float | None
    expected_bytes_per_second: float | None


class Size(Record):
    up_to_bytes: int
    messages: int
    bytes: int


class Collective(Record):
    kind: str
    group: str | None
    group_size: int | None
    calls: int
    bytes: int
    time_ns: int


class Bandwidth(Record):
    kind: str
    group: str | None
    group_size: int | None
    up_to_bytes: int
    count: int
    bytes: int
    time_ns: int
    algorithm_bytes_per_second: float | None
    bus_bytes_per_second: float | None
    all_traced: bool


class Comm(Result):
    links: Table[Link]
    sizes: Table[Size]
    collectives: Table[Collective]
    bandwidths: Table[Bandwidth]
    unaddressed_messages: int
    unaddressed_bytes: int


class PathRegion(Record):
    name: str
    rank: int | None
    time_ns: int
    side: str
    file: str | None
    line: int | None


class PathTotal(Record):
    name: str
    time_ns: int
    imbalance_ns: int | None


class PathRank(Record):
    rank: int
    time_ns: int


class CriticalPath(Result):
    length_ns: int
    latency_ns: int
    regions: Table[PathRegion]
    totals: Table[PathTotal]
    ranks: Table[PathRank]


class Limiter(Record):
    region: str
    time_ns: int
    rank: int | None


class WhatIf(Result):
    base_ns: int
    predicted_ns: int
    limiters: Table[Limiter]
    caveats: list[str]


class Check(Result):
    events: int


class PerStep(Record):
    base_ns: int
    new_ns: int
    base_spread_ns: int
    new_spread_ns: int
    base_steps: int
    new_steps: int
    noise_ns: int


class ChangeCause(Record):
    region: str
    path: list[str]
    file: str | None
    line: int | None
    function: str | None
    base_ns: int
    new_ns: int
    rank: int | None


class Change(Record):
    by: str
    name: str
    is_on_device: bool
    base_ns: int
    new_ns: int
    change_ns: int
    noise_ns: int


class RankChange(Record):
    rank: int
    base_work_ns: int
    new_work_ns: int
    base_wait_ns: int
    new_wait_ns: int


class RegionTotals(Record):
    name: str
    base_ns: int
    new_ns: int
    change_ns: int
    growth: float | None
    status: str
    base_calls: int
    new_calls: int


class RankTotals(Record):
    rank: int
    base_compute_ns: int | None
    new_compute_ns: int | None
    base_wait_ns: int | None
    new_wait_ns: int | None
    base_caused_ns: int | None
    new_caused_ns: int | None


class WaitTotals(Record):
    kind: str
    base_ns: int
    new_ns: int
    change_ns: int


class Diff(Result):
    verdict: str
    text: str
    per_step: PerStep | None
    base_run_ns: int
    new_run_ns: int
    cause: ChangeCause | None
    most_changed_rank: int | None
    changes: Table[Change]
    rank_changes: Table[RankChange]
    failures: list[str]
    regions: Table[RegionTotals]
    ranks: Table[RankTotals]
    waits: Table[WaitTotals]
    base_duration_ns: int
    new_duration_ns: int


class ScaledRun(Record):
    path: str
    ranks: int
    threads: int
    duration_ns: int
    step_ns: int | None
    speedup: float | None
    efficiency: float | None
    parallel_efficiency: float | None
    load_balance: float | None
    communication_efficiency: float | None
    serialisation_efficiency: float | None
    transfer_efficiency: float | None
    thread_efficiency: float | None
    computation_scaling: float | None


class ScalingLimiter(Record):
    region: str
    lost_ns: int
    smallest_ns: int
    largest_ns: int


class Scaling(Result):
    is_weak: bool
    is_per_step: bool
    text: str
    runs: Table[ScaledRun]
    limiters: Table[ScalingLimiter]
