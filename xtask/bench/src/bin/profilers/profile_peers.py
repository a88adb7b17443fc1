"""Adds up a file's time by name. Prints the seconds that this took without its imports, and one name's nanoseconds."""

import json
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Callable

Sums = dict[str, float]

QUERY = """
    SELECT value, calls, ns FROM (
        SELECT demangledName AS name, count(*) AS calls, sum(end - start) AS ns
        FROM CUPTI_ACTIVITY_KIND_KERNEL GROUP BY 1
        UNION ALL
        SELECT nameId, count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_RUNTIME GROUP BY 1
    ) JOIN StringIds ON id = name
"""


def nsight() -> Callable[[str], Sums]:
    return lambda path: {
        name.split("_v")[0]: ns for name, _, ns in sqlite3.connect(path).execute(QUERY)
    }


def xplane() -> Callable[[str], Sums]:
    from jax.profiler import ProfileData

    def walk(path: str) -> Sums:
        sums: Counter[str] = Counter()
        for plane in ProfileData.from_file(path).planes:
            for line in plane.lines:
                for event in line.events:
                    sums[event.name] += event.duration_ns
        return dict(sums)

    return walk


def cube() -> Callable[[str], Sums]:
    from pycubexr import CubexParser

    def add_up(path: str) -> Sums:
        seconds: Counter[str] = Counter()
        visits: Counter[str] = Counter()
        with CubexParser(path) as profile:
            for sums, metric in [(seconds, "time"), (visits, "visits")]:
                values = profile.get_metric_values(profile.get_metric_by_name(metric))
                for call in profile.all_cnodes():
                    sums[profile.get_region(call).name] += values.value(
                        call, convert_to_exclusive=True
                    )
        return {name: 1e9 * value for name, value in seconds.items()}

    return add_up


if __name__ == "__main__":
    read = {"nsight": nsight, "xplane": xplane, "cube": cube}[sys.argv[1]]()
    start = time.perf_counter()
    found = read(sys.argv[2])
    print(json.dumps([time.perf_counter() - start, float(found[sys.argv[3]])]))
