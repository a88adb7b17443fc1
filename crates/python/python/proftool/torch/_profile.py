"""PyTorch's profiler, set up for proftool."""

import os
import re
from pathlib import Path
from typing import Any

import torch.profiler
from torch._C._profiler import _ExperimentalConfig

from ._job import rank_and_size


class profile(torch.profiler.profile):
    """PyTorch's profiler with shapes, stacks, memory and device synchronisation turned on.

    Each rank writes its own file into `folder`. Call `step()` after each training step. Keyword
    arguments, such as `schedule`, go to `torch.profiler.profile` and win over these settings.
    The object also serves as another profiler's `on_trace_ready`.
    """

    def __init__(self, folder: str | os.PathLike[str], **settings: Any) -> None:
        self._folder = Path(folder)
        self._captures = 0
        # A folder that cannot be made should fail now, and not after the job has run.
        self._folder.mkdir(parents=True, exist_ok=True)
        own_handler = settings.pop("on_trace_ready", None)

        def on_trace_ready(profiler: torch.profiler.profile) -> None:
            self(profiler)
            if own_handler:
                own_handler(profiler)

        defaults = {
            "record_shapes": True,
            "with_stack": True,
            "profile_memory": True,
            "experimental_config": _ExperimentalConfig(enable_cuda_sync_events=True),
            # PyTorch marks steps only if it has a schedule.
            "schedule": lambda _: torch.profiler.ProfilerAction.RECORD,
        }
        super().__init__(on_trace_ready=on_trace_ready, **(defaults | settings))

    def __call__(self, profiler: torch.profiler.profile) -> None:
        """Writes what `profiler` has captured."""
        rank, size = rank_and_size()
        if self._captures == 0:
            self._remove_earlier_run(rank, size)
        number = f".{self._captures}" if self._captures else ""
        profiler.export_chrome_trace(str(self._folder / f"rank{rank}{number}.pt.trace.json"))
        self._captures += 1

    def _remove_earlier_run(self, rank: int, size: int) -> None:
        """Its further captures and ranks would be read as part of this run."""
        for file in self._folder.iterdir():
            name = re.fullmatch(r"rank(\d+)(\.\d+)?\.pt\.trace\.json", file.name)
            if name and (int(name[1]) == rank or (rank == 0 and int(name[1]) >= size)):
                file.unlink()
