"""Wrote recording-1, in this folder, with PyTorch 2.16."""

import proftool.torch
import torch


class Distance(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.centre = torch.nn.Parameter(torch.zeros(2))

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        squares = ((points - self.centre) ** 2).sum(-1)
        return squares.sqrt()


model = Distance()
with proftool.torch.record(model, "recording-1", tensors=True):
    model(torch.tensor([[3.0, 4.0], [0.0, 0.0]])).sum().backward()
