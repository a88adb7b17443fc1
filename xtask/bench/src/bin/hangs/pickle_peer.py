"""Writes the dumps of a job in which one rank has stopped, or prints the seconds that loading them takes."""

import os
import pickle
import sys
import time
from pathlib import Path

ENTRIES = 2000
# PyTorch writes a frame once, and refers to it from each later entry.
FRAMES = [
    {"name": f"call_{depth}", "filename": f"/job/model_{depth}.py", "line": depth + 1}
    for depth in range(10)
]


def entry(index: int, is_done: bool) -> dict[str, object]:
    return {
        "frames": list(FRAMES),
        "record_id": index,
        "pg_id": 0,
        "process_group": ("0", "default_pg"),
        "collective_seq_id": index + 1,
        "p2p_seq_id": 0,
        "op_id": index + 1,
        "profiling_name": "nccl:all_reduce",
        "time_created_ns": 1_700_000_000_000_000_000 + index * 50_000_000,
        "input_sizes": [[1024 * (1 + index % 8)]],
        "input_dtypes": ["Float"],
        "output_sizes": [[1024 * (1 + index % 8)]],
        "output_dtypes": ["Float"],
        "state": "completed" if is_done else "scheduled",
        "time_discovered_started_ns": None,
        "time_discovered_completed_ns": None,
        "retired": is_done,
        "timeout_ms": 600_000,
        "is_p2p": False,
    }


def write(folder: Path, ranks: int, stuck: int) -> None:
    entries = [entry(index, index + 1 < ENTRIES) for index in range(ENTRIES)]
    groups = {"0": {"name": "0", "desc": "default_pg", "ranks": str(list(range(ranks)))}}
    for name, own in [("waiting", entries), ("stuck", entries[:-1])]:
        (folder / name).write_bytes(
            pickle.dumps({"version": "2.10", "pg_config": groups, "entries": own}, protocol=2)
        )
    # Links keep all the files in the page cache, for both sides.
    for rank in range(ranks):
        os.link(
            folder / ("stuck" if rank == stuck else "waiting"), folder / f"nccl_trace_rank_{rank}"
        )
    for name in ["waiting", "stuck"]:
        (folder / name).unlink()


def load(folder: Path) -> float:
    start = time.perf_counter()
    for path in folder.iterdir():
        with path.open("rb") as file:
            assert pickle.load(file)["entries"]
    return time.perf_counter() - start


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
    else:
        print(load(Path(sys.argv[2])))
