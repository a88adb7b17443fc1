"""The files of a recording: `step<n>/rank<n>/operators.jsonl`, and `tensors/` beside it."""

import json
import re
from pathlib import Path
from typing import Any

import torch

VERSION = 1
INDEX = "operators.jsonl"
TENSORS = "tensors"

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class StepFiles:
    """What one rank records of one step."""

    def __init__(self, folder: Path, step: int, rank: int, ranks: int) -> None:
        self._folder = folder / f"step{step}" / f"rank{rank}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._index = (self._folder / INDEX).open("x", encoding="ascii")
        self._saved = 0
        self.write({"proftool_recording": VERSION, "rank": rank, "ranks": ranks, "step": step})
        self._index.flush()

    def write(self, line: dict[str, Any]) -> None:
        self._index.write(_encode(line) + "\n")

    def save(self, tensor: torch.Tensor) -> str:
        (self._folder / TENSORS).mkdir(exist_ok=True)
        name = f"{self._saved}.pt"
        self._saved += 1
        # Saving a view would save all of the tensor that it looks into.
        copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu").copy_(tensor)
        torch.save(copy, self._folder / TENSORS / name)
        return name

    def close(self) -> None:
        with self._index:
            self.write({"end": True})


def clear(folder: Path, first_step: int, rank: int, ranks: int, overwrite: bool) -> None:
    """Makes room for a rank's steps. Rank 0 also answers for the ranks that the job lacks."""
    for index in sorted(folder.glob(f"step*/rank*/{INDEX}")):
        place = re.fullmatch(r"step(\d+)/rank(\d+)", index.parent.relative_to(folder).as_posix())
        if not place or int(place[1]) < first_step:
            continue
        if int(place[2]) != rank and not (rank == 0 and int(place[2]) >= ranks):
            continue
        if not overwrite:
            raise FileExistsError(
                f"{index} is of an earlier recording; choose another folder, or pass overwrite=True"
            )
        tensors = index.with_name(TENSORS)
        for file in [index, *(file for file in tensors.glob("*.pt") if file.stem.isdigit())]:
            file.unlink()
        for emptied in (tensors, index.parent):
            if emptied.is_dir() and not any(emptied.iterdir()):
                emptied.rmdir()
