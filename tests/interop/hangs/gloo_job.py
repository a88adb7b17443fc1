"""Three ranks reduce under gloo until rank 1 stops. Each then writes its Flight Recorder's dump into the given folder."""

import os
import sys
import threading
import time
from pathlib import Path

os.environ["TORCH_FR_BUFFER_SIZE"] = "100"
os.environ["GLOO_SOCKET_IFNAME"] = "lo"

import torch
import torch.distributed as dist

RANKS = 3
STOPPED_RANK = 1
LAST_STEP = 4


def dump_when_stuck(folder: Path, rank: int) -> None:
    time.sleep(2)
    (folder / f"trace_rank_{rank}").write_bytes(torch._C._distributed_c10d._dump_fr_trace())
    # A rank that left early would end the others' wait with an error.
    while len(list(folder.iterdir())) < RANKS:
        time.sleep(0.1)
    time.sleep(1)
    os._exit(0)


def train(rank: int, folder: Path) -> None:
    dist.init_process_group(
        "gloo", init_method=f"file://{folder}.store", rank=rank, world_size=RANKS
    )
    for step in range(LAST_STEP + 1):
        if step == LAST_STEP:
            threading.Thread(target=dump_when_stuck, args=(folder, rank)).start()
            if rank == STOPPED_RANK:
                time.sleep(60)
        try:
            dist.all_reduce(torch.ones(8))
        except RuntimeError:
            return


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    torch.multiprocessing.spawn(train, args=(Path(sys.argv[1]),), nprocs=RANKS)
