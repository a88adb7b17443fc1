"""Models with faults to plant. A line that a test expects ends in a comment with its name."""

import os
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn

MODEL = "distilbert/distilgpt2"


def line_of(mark: str) -> int:
    lines = Path(__file__).read_text().splitlines()
    return next(at for at, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))


def language_model() -> tuple[Any, dict[str, Any]]:
    """The model, and a batch with labels."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model = AutoModelForCausalLM.from_pretrained(MODEL).eval()
    text = "A parallel job is slow, stuck or wrong, and nobody knows why."
    batch = dict(AutoTokenizer.from_pretrained(MODEL)(text, return_tensors="pt"))
    return model, batch | {"labels": batch["input_ids"]}


class RootActivation(nn.Module):
    def forward(self, values: Any) -> Any:
        shifted = values + 1.0
        return shifted.sqrt()  # root


class QuickActivation(nn.Module):
    def forward(self, values: Any) -> Any:
        return values * torch.sigmoid(1.702 * values)  # quick


class Small(nn.Module):
    def __init__(self, scale: float = 1.0, is_refactored: bool = False) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.scale = scale
        self.first, self.last = nn.Linear(8, 16), nn.Linear(16, 4)
        self.norm, self.drop = nn.BatchNorm1d(16), nn.Dropout(0.2)
        self.squash = nn.Sequential(nn.Identity(), nn.Tanh()) if is_refactored else nn.Tanh()

    def forward(self, values: Any) -> Any:
        hidden = self.drop(self.squash(self.norm(self.first(values))))
        hidden = hidden * self.scale  # scale
        return self.last(hidden)


class Distance(nn.Module):
    """Its result is finite, and its gradient at a distance of 0 is not."""

    def __init__(self) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(3))

    def forward(self, values: Any) -> Any:
        squares = ((values - self.centre) ** 2).sum(-1)
        return squares.sqrt()  # distance


def train(model: Any, steps: int) -> list[Any]:
    """Gives the losses, and then the weights."""
    torch.manual_seed(1)
    optimizer, losses = torch.optim.AdamW(model.parameters()), []
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(model(torch.randn(32, 8)).square().mean())
        losses[-1].backward()
        optimizer.step()
    return [*losses, *model.state_dict().values()]


def augment(rank: int) -> None:  # augment
    time.sleep(0.08 if rank == 1 else 0.01)


def train_in_parallel(rank: int, size: int, folder: str) -> None:
    import proftool.torch

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    store = f"file://{folder}/store"
    torch.distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=size)
    model = nn.parallel.DistributedDataParallel(Small())
    train(model, 2)
    with proftool.torch.profile(f"{folder}/trace") as profiler:
        for _ in range(8):
            augment(rank)
            model(torch.randn(32, 8)).sum().backward()
            profiler.step()
    with proftool.torch.record(model, f"{folder}/numbers"):
        for step in range(2):
            batch = torch.randn(32, 8)
            batch = (batch.abs() - 10 * (rank == 2 and step == 1)).log()  # logarithm
            model(batch).sum().backward()
    torch.distributed.destroy_process_group()
