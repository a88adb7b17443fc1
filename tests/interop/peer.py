"""Drives libotf2 3.2 through its Python package, for the interop suite.

peer.py write DIR SEED   every record type many times, with seeded values
peer.py dump ANCHOR      every definition and event, as the C reader delivers them
peer.py load ANCHOR      the events, as the high-level reader resolves them
"""

import ctypes
import functools
import inspect
import random
import re
import sys
from collections.abc import Callable
from typing import Any

import _otf2 as lib
import otf2

ROUNDS = 48
LOCATIONS = 3
MAPPING_TYPES = 15
EDGES = [0, 1, 2, 3, 254, 255, 256, 65535, 65536, 2**31, 2**32, 2**56, 2**63]
FLOATS = [0.0, -1.5, 70.72, 1e-5, 0.0001234565, 999999.5, 1234567.0, 1e300, float("inf")]
FLOAT, DOUBLE, STRING, LAST_TYPE = 9, 10, 11, 25
METRIC_TYPES = [4, 8, DOUBLE]
# Type, paradigm, flags and members: two lists of participants, then five groups for communicators
# (the last two being the sides of an inter-communicator), then the other types.
GROUPS = [
    (4, 4, 0, [2, 0, 1]),
    (4, 3, 0, [0, 1, 2]),
    (5, 3, 0, [1, 2, 0]),
    (5, 4, 1, [2, 1, 0]),
    (6, 4, 0, []),
    (5, 4, 0, [1]),
    (5, 4, 0, [2, 0]),
    (1, 0, 0, [0, 2]),
    (2, 1, 0, [7]),
    (3, 0, 0, [7, 8]),
]


def writers(prefix: str) -> dict[str, Callable[..., Any]]:
    """The library's writer functions, by the name of their record."""
    functions = {name: getattr(lib, name) for name in dir(lib) if name.startswith(prefix)}
    return {
        name.removeprefix(prefix): function
        for name, function in functions.items()
        if prefix != "EvtWriter_" or "attributeList" in inspect.signature(function).parameters
    }


def parameters(function: Callable[..., Any]) -> list[tuple[str, str]]:
    """The name and C type of each parameter. A list's count has no parameter of its own."""
    declared = re.search(r"argtypes = \[(.*?)\]", inspect.getsource(function), re.DOTALL)
    assert declared
    types = [name.strip() for name in declared[1].split(",")][1:]
    is_list = [bool(re.search(r"(?i)array|POINTER\((?!AttributeList)", name)) for name in types]
    if any(is_list):
        first = is_list.index(True)
        types = [("list" if is_list[i] else t) for i, t in enumerate(types) if i != first - 1]
    return list(zip(list(inspect.signature(function).parameters)[1:], types, strict=True))


class Values:
    """Seeded arguments. Definitions refer to earlier ones; events also to none."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.round = 0
        self.in_events = False
        self.last_type = 0

    def reference(self) -> int:
        if self.in_events:
            return self.random.choice([*range(ROUNDS), 1000, -1, -1])
        return self.random.randint(0, max(self.round - 1, 0))

    def number(self) -> int:
        return self.random.choice([*EDGES, *range(LOCATIONS), -1, -1, -2, -3])

    def typed(self, value_type: int) -> Any:
        if value_type in (FLOAT, DOUBLE):
            field = "float32" if value_type == FLOAT else "float64"
            return lib.AttributeValue(**{field: self.random.choice(FLOATS)})
        is_reference = value_type >= STRING
        return lib.AttributeValue(uint64=self.reference() if is_reference else self.number())

    def attributes(self) -> Any:
        attributes = lib.AttributeList_New()
        for key in self.random.sample(range(ROUNDS + 2), self.random.choice([0, 0, 1, 3, 40])):
            value_type = self.random.randint(1, LAST_TYPE)
            lib.AttributeList_AddAttribute(attributes, key, value_type, self.typed(value_type))
        return attributes

    def entries(self, name: str) -> list[Any]:
        count = self.round % 4 if self.round != 7 else 100
        if name in ("typeIDs", "types"):
            return [METRIC_TYPES[i % 3] for i in range(count)]
        if name == "metricValues":
            floats = [lib.MetricValue(floating_point=value) for value in FLOATS]
            return [
                self.random.choice(floats) if i % 3 == 2 else lib.MetricValue(self.number())
                for i in range(count)
            ]
        if name == "values":
            return [self.typed(METRIC_TYPES[i % 3]) for i in range(count)]
        return [self.reference() for _ in range(count)]

    def argument(self, name: str, c_type: str) -> Any:
        if name == "self":
            return self.round
        if c_type == "list":
            return self.entries(name)
        if c_type == "Type":
            self.last_type = self.random.randint(1, LAST_TYPE)
            return self.last_type
        if c_type.startswith("AttributeValue"):
            return self.typed(self.last_type)
        if c_type == "StringRef" and not self.in_events:
            return self.random.randrange(ROUNDS)
        if c_type.endswith("Ref"):
            return self.reference()
        if name == "scope":
            return self.reference()
        if c_type.startswith("ctypes.") or c_type == "TimeStamp":
            return self.number()
        if c_type == "Paradigm":
            return self.round % 25
        return self.random.choice([self.round, self.round % 4, self.round % 7])

    def arguments(self, function: Callable[..., Any], skip: int = 0) -> list[Any]:
        return [self.argument(*parameter) for parameter in parameters(function)[skip:]]


def constraints(name: str, values: Values) -> dict[int, Any]:
    """The arguments that a valid archive cannot leave to chance, by position."""
    number, string = values.round, lib.AttributeValue(stringRef=values.round)
    fixed: dict[str, dict[int, Any]] = {
        "CartTopology": {2: 0},
        "Comm": {2: 2 + number % 5, 3: number - 1},
        "InterComm": {2: 5, 3: 6, 4: -1},
        "IoParadigm": {
            5: [0] * (number % 2),
            6: [STRING] * (number % 2),
            7: [string] * (number % 2),
        },
        "MetricInstance": {1: number - 1, 3: number // 4 % 4},
        "MetricMember": {5: METRIC_TYPES[number % 3]},
        "Paradigm": {0: 4 + number % 20},
        "ParadigmProperty": {0: 4, 1: number % 2, 2: STRING, 3: string},
        "Region": {4: number % 39},
        "SourceCodeLocation": {2: number},
    }
    return fixed.get(name, {})


def write_definitions(writer: Any, values: Values) -> None:
    functions = writers("GlobalDefWriter_Write")
    functions.pop("ClockProperties")(writer, 10**9, 1000, 10**6, 1709210096123456789)
    for number in range(ROUNDS):
        functions["String"](writer, number, f"s{number} é" * (100 if number == 5 else 1))
    for number in range(LOCATIONS):
        functions["Location"](writer, number, number, 1, 83 * ROUNDS, number)
    for name in ("String", "Location"):
        del functions[name]
    group = functions.pop("Group")
    for number in range(ROUNDS):
        group(writer, number, number, *GROUPS[number if number < 2 else 2 + (number - 2) % 8])
    sharing_ids = [("Comm", "InterComm"), ("MetricClass", "MetricInstance")]
    sharing_ids.append(("IoRegularFile", "IoDirectory"))
    for values.round in range(ROUNDS):
        skipped = [pair[values.round % 4 != 3] for pair in sharing_ids]
        for name, function in sorted(functions.items(), key=lambda item: "Cart" in item[0]):
            if name not in skipped:
                arguments = values.arguments(function)
                for position, value in constraints(name, values).items():
                    arguments[position] = value
                function(writer, *arguments)


def write_corrections(writer: Any, values: Values, location: int) -> None:
    for mapping_type in range(MAPPING_TYPES):
        # One to one, because the C reader refuses an attribute that appears twice.
        locals_ = list(range(ROUNDS // 2)) if location == 1 else [*range(1, ROUNDS, 3), 1000]
        ids = values.random.sample(locals_, len(locals_))
        table = lib.IdMap_Create([lib.ID_MAP_DENSE, lib.ID_MAP_SPARSE][location - 1], len(ids))
        for local, unified in zip(locals_, ids, strict=True):
            lib.IdMap_AddIdPair(table, local, unified)
        lib.DefWriter_WriteMappingTable(writer, mapping_type, table)
    # The first slope is a power of two, so that many corrections end in exactly one half.
    offsets = [(20_000, 10), (20_000 + 2**16, 10 + 2**14), (120_000, -777), (150_001, 333)]
    for time, offset in offsets[: 2 * location]:
        lib.DefWriter_WriteClockOffset(writer, time, offset, values.random.choice(FLOATS))


def write(folder: str, seed: int) -> None:
    values = Values(seed)
    posix, plain = lib.SUBSTRATE_POSIX, lib.COMPRESSION_NONE
    archive = lib.Archive_Open(folder, "traces", lib.FILEMODE_WRITE, 2**18, 2**18, posix, plain)
    hooks = lib.FlushCallbacks(pre_flush=lambda *_: lib.FLUSH, post_flush=None)
    lib.Archive_SetFlushCallbacks(archive, hooks, None)
    lib.Archive_SetSerialCollectiveCallbacks(archive)
    write_definitions(lib.Archive_GetGlobalDefWriter(archive), values)
    lib.Archive_OpenEvtFiles(archive)
    lib.Archive_OpenDefFiles(archive)
    values.in_events = True
    events = {function: parameters(function)[2:] for function in writers("EvtWriter_").values()}
    assert len(events) == 83
    for location in range(LOCATIONS):
        writer, time = lib.Archive_GetEvtWriter(archive, location), 5000
        for values.round in range(ROUNDS):
            for function, fields in events.items():
                time += values.random.choice([0, 1, 2, 170])
                arguments = [values.argument(*field) for field in fields]
                if function is lib.EvtWriter_BufferFlush:
                    arguments = [time + 5]
                function(writer, values.attributes(), time, *arguments)
        local = lib.Archive_GetDefWriter(archive, location)
        if location > 0:
            write_corrections(local, values, location)
    lib.Archive_Close(archive)


def plain(value: Any, value_type: int = 4) -> Any:
    """A comparable form of what a callback is given, without the unused bytes of a union."""
    if isinstance(value, list):
        return [plain(entry, value_type) for entry in value]
    if isinstance(value, ctypes.Union):
        size = {1: 1, 5: 1, 2: 2, 6: 2, 4: 8, 8: 8, DOUBLE: 8, 13: 8}.get(value_type, 4)
        return bytes(value)[:size].hex()
    return getattr(value, "value", value)


@functools.cache  # The C library does not keep its callbacks alive.
def printer(name: str) -> Callable[..., None]:
    def show(*arguments: Any) -> None:
        shown, value_type = [], STRING if name == "IoParadigm" else 4
        for argument in arguments:
            if isinstance(argument, ctypes.POINTER(lib.AttributeList)):
                for _ in range(lib.AttributeList_GetNumberOfElements(argument)):
                    key, key_type, value = lib.AttributeList_PopAttribute(argument)
                    shown.append((plain(key), plain(key_type), plain(value, plain(key_type))))
                continue
            shown.append(plain(argument, value_type))
            if isinstance(argument, lib.Type):
                value_type = argument.value
        print(name, *shown)

    return show


def all_callbacks(reader_kind: str) -> Any:
    callbacks = getattr(lib, f"{reader_kind}Callbacks_New")()
    for name in dir(lib):
        if match := re.fullmatch(rf"{reader_kind}Callbacks_Set(\w+)Callback", name):
            getattr(lib, name)(callbacks, printer(match[1]))
    return callbacks


def dump(anchor: str) -> None:
    reader = lib.Reader_Open(anchor)
    lib.Reader_SetSerialCollectiveCallbacks(reader)
    definitions = lib.Reader_GetGlobalDefReader(reader)
    callbacks = all_callbacks("GlobalDefReader")
    lib.Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, None)
    lib.Reader_ReadAllGlobalDefinitions(reader, definitions)
    locations = range(lib.Reader_GetNumberOfLocations(reader))
    for location in locations:
        lib.Reader_SelectLocation(reader, location)
    lib.Reader_OpenDefFiles(reader)
    lib.Reader_OpenEvtFiles(reader)
    for location in locations:
        lib.Reader_ReadAllLocalDefinitions(reader, lib.Reader_GetDefReader(reader, location))
        lib.Reader_GetEvtReader(reader, location)
    events = lib.Reader_GetGlobalEvtReader(reader)
    lib.Reader_RegisterGlobalEvtCallbacks(reader, events, all_callbacks("GlobalEvtReader"), None)
    lib.Reader_ReadAllGlobalEvents(reader, events)


def load(anchor: str) -> None:
    with otf2.reader.open(anchor) as trace:
        for location, event in trace.events:
            region = getattr(event, "region", None)
            name = region.name if region else "-"
            print(location.group.name, event.time, type(event).__name__, name)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", folder, seed]:
            write(folder, int(seed))
        case ["dump", anchor]:
            dump(anchor)
        case ["load", anchor]:
            load(anchor)
        case _:
            sys.exit(__doc__)
