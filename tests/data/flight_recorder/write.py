"""Writes `stuck/`: four ranks reduce in pairs and then over the world, until rank 3 stops before its pair's third call."""

import pickle
from pathlib import Path

TORCH = {
    "name": "all_reduce",
    "filename": "/env/site-packages/torch/distributed/distributed_c10d.py",
    "line": 2900,
}
GROUPS = {"0": [0, 1, 2, 3], "1": [0, 1], "2": [2, 3]}


def entry(rank: int, index: int) -> dict[str, object]:
    is_world = index % 2 == 1
    function, line = ("average_gradients", 31) if is_world else ("forward", 18)
    is_done = index < (5 if rank < 2 else 4)
    return {
        "frames": [
            TORCH,
            {"name": function, "filename": "/job/train.py", "line": line},
            {"name": "main", "filename": "/job/train.py", "line": 52 if is_world else 50},
        ],
        "record_id": index,
        "process_group": ("0", "default_pg") if is_world else (str(1 + rank // 2), "undefined"),
        "collective_seq_id": index // 2 + 1,
        "profiling_name": "nccl:all_reduce",
        "time_created_ns": 1_700_000_000_000_000_000 + index * 50_000_000 + rank * 1000,
        "input_sizes": [[1024]],
        "input_dtypes": ["Float"],
        "output_sizes": [[1024]],
        "output_dtypes": ["Float"],
        "state": "completed" if is_done else "scheduled",
        "retired": is_done,
        "is_p2p": False,
    }


for rank in range(4):
    dump = {
        "version": "2.10",
        "pg_config": {
            name: {"name": name, "ranks": str(ranks)}
            for name, ranks in GROUPS.items()
            if rank in ranks
        },
        "entries": [entry(rank, index) for index in range(4 if rank == 3 else 8)],
    }
    file = Path(__file__).parent / "stuck" / f"nccl_trace_rank_{rank}"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(pickle.dumps(dump, protocol=2))
