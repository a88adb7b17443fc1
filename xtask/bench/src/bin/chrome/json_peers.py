"""Does a peer's side of the benchmark, and prints the seconds that it took without its imports."""

import json
import sys
import time


def load(path: str) -> float:
    start = time.perf_counter()
    with open(path, "rb") as file:
        trace = json.load(file)
    seconds = time.perf_counter() - start
    assert trace["traceEvents"]
    return seconds


def breakdown(folder: str) -> float:
    from hta.trace_analysis import TraceAnalysis

    start = time.perf_counter()
    table = TraceAnalysis(trace_dir=folder).get_temporal_breakdown(visualize=False)
    seconds = time.perf_counter() - start
    assert (table["compute_time(us)"] > 0).all()
    return seconds


if __name__ == "__main__":
    print({"load": load, "breakdown": breakdown}[sys.argv[1]](sys.argv[2]))
