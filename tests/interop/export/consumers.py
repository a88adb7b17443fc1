"""Reads proftool's exports with their real consumers, and prints what they see as JSON.

consumers.py perfetto FILE           decodes a trace with Perfetto's own protos, and checks it
consumers.py svg FILE                the tooltips of a flame graph
consumers.py duckdb QUERIES DATA...  the rows of each query in a folder, on each dataset
consumers.py spark QUERIES DATA...   the same, from Spark in local mode
"""

import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

Json = dict[str, Any]
INTERNED = ["event_names", "event_categories", "debug_annotation_names"]


class PerfettoReader:
    """Follows packets as a viewer does, and fails on what a viewer would drop."""

    def __init__(self) -> None:
        self.tracks: dict[int, Any] = {}
        self.interned: dict[int, dict[tuple[str, int], str]] = {}
        self.times: dict[int, int] = {}
        # For each track, the name, start and children's time of each open slice.
        self.stacks: dict[int, list[tuple[str, int, int]]] = defaultdict(list)
        self.profile: dict[str, Counter[str]] = defaultdict(Counter)
        self.tails: dict[int, str] = {}
        self.heads: dict[int, str] = {}
        self.readings: dict[str, list[float]] = defaultdict(list)
        self.arguments: dict[str, Json] = {}

    def add_packet(self, packet: Any) -> None:
        sequence = packet.trusted_packet_sequence_id
        assert sequence != 0
        if packet.sequence_flags & packet.SEQ_INCREMENTAL_STATE_CLEARED:
            self.interned[sequence] = {}
        for table in INTERNED:
            for entry in getattr(packet.interned_data, table):
                assert (table, entry.iid) not in self.interned[sequence]
                self.interned[sequence][table, entry.iid] = entry.name
        if packet.HasField("track_descriptor"):
            track = packet.track_descriptor
            assert track.uuid not in self.tracks
            assert track.HasField("process") or track.parent_uuid in self.tracks
            self.tracks[track.uuid] = track
        if packet.HasField("track_event"):
            assert packet.HasField("timestamp")
            self.add_event(packet.track_event, packet.timestamp, self.interned[sequence])

    def add_event(self, event: Any, time: int, interned: dict[tuple[str, int], str]) -> None:
        track, stack = self.tracks[event.track_uuid], self.stacks[event.track_uuid]
        assert time >= self.times.get(track.uuid, 0)
        self.times[track.uuid] = time
        if event.type == event.TYPE_COUNTER:
            assert track.HasField("counter")
            self.readings[track.name].append(event.double_counter_value)
            return
        if event.type == event.TYPE_SLICE_END:
            name, start, children = stack.pop()
            self.profile[name].update(calls=1, exclusive_ns=time - start - children)
            if stack:
                stack[-1] = (*stack[-1][:2], stack[-1][2] + time - start)
            return
        name = interned["event_names", event.name_iid]
        assert ("event_categories", event.category_iids[0]) in interned
        for argument in event.debug_annotations:
            key = interned["debug_annotation_names", argument.name_iid]
            value = getattr(argument, argument.WhichOneof("value"))
            self.arguments.setdefault(name, {})[key] = value
        for ends, ids in (self.tails, event.flow_ids), (self.heads, event.terminating_flow_ids):
            for flow in ids:
                assert flow not in ends
                ends[flow] = f"{self.process_of(track)}: {name}"
        if event.type == event.TYPE_SLICE_BEGIN:
            stack.append((name, time, 0))
        else:
            assert event.type == event.TYPE_INSTANT

    def process_of(self, track: Any) -> str:
        return str(self.tracks[track.parent_uuid].process.process_name)

    def finish(self) -> Json:
        assert not any(self.stacks.values()), "slices are not balanced"
        assert self.tails.keys() == self.heads.keys(), "flows are not resolved"
        threads = [track for track in self.tracks.values() if track.HasField("thread")]
        return {
            "tracks": [
                f"{self.process_of(track)}: {track.thread.thread_name}" for track in threads
            ],
            "profile": self.profile,
            "flows": Counter(f"{self.tails[flow]} > {self.heads[flow]}" for flow in self.tails),
            "readings": self.readings,
            "arguments": self.arguments,
        }


def perfetto(file: str) -> Json:
    from perfetto.protos.perfetto.trace import perfetto_trace_pb2

    trace = perfetto_trace_pb2.Trace.FromString(Path(file).read_bytes())
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "a field is not in Perfetto's schema"
    reader = PerfettoReader()
    for packet in trace.packet:
        reader.add_packet(packet)
    return reader.finish()


def svg(file: str) -> list[str | None]:
    return [title.text for title in ElementTree.parse(file).findall(".//{*}title")]


def run_queries(folder: str, engine: str, run: Callable[[str], list[Json]]) -> Json:
    for statement in Path(folder, f"views-{engine}.sql").read_text().split(";\n")[:-1]:
        run(statement)
    queries = [file for file in Path(folder).glob("*.sql") if not file.stem.startswith("views")]
    return {file.stem: run(file.read_text()) for file in queries}


def in_duckdb(folder: str, *datasets: str) -> list[Json]:
    import duckdb

    connection = duckdb.connect()

    def run(sql: str) -> list[Json]:
        rows = connection.execute(sql).fetchall()
        return [dict(zip([column[0] for column in connection.description], row)) for row in rows]

    results = []
    for dataset in datasets:
        connection.execute("SET VARIABLE dataset = ?", [dataset])
        results.append(run_queries(folder, "duckdb", run))
    return results


def in_spark(folder: str, *datasets: str) -> list[Json]:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.driver.host", "127.0.0.1")
    spark = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()

    def run(sql: str) -> list[Json]:
        return [row.asDict() for row in spark.sql(sql).collect()]

    results = []
    for dataset in datasets:
        spark.conf.set("dataset", dataset)
        results.append(run_queries(folder, "spark", run))
    spark.stop()
    return results


if __name__ == "__main__":
    actions: dict[str, Callable[..., Any]] = {
        "perfetto": perfetto,
        "svg": svg,
        "duckdb": in_duckdb,
        "spark": in_spark,
    }
    try:
        json.dump(actions[sys.argv[1]](*sys.argv[2:]), sys.stdout)
    except ModuleNotFoundError as error:
        sys.exit(f"{error}; run `pip install perfetto protobuf duckdb`, or `pip install pyspark`")
