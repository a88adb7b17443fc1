"""This process's place in its job."""

import os

import torch.distributed


def rank_and_size() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    # torchrun sets these before the job has made its process group.
    return int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))
