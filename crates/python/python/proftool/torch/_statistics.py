"""A tensor's statistics, computed on its device."""

import math
from typing import Any

import torch

# A large tensor is taken in parts, so that a widened copy stays small.
PART_ELEMENTS = 1 << 24


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether its elements fill one stretch of memory, in any order."""
    if tensor.is_contiguous():
        return True
    expected = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return True


def measure(tensor: torch.Tensor) -> dict[str, Any]:
    """The counts of NaN, +Inf and -Inf, and the finite elements' min, max, mean and norm."""
    count = tensor.numel()
    flat = tensor.as_strided((count,), (1,)) if is_dense(tensor) else tensor.reshape(-1)
    non_finite, parts = [0, 0, 0], []
    for raw in flat.split(PART_ELEMENTS) if count > PART_ELEMENTS else [flat] * (count > 0):
        part = _widened(raw)
        sums = [*part.aminmax(), part.sum(), part.dot(part)]
        low, high, total, squares = torch.stack(sums).tolist()
        # Nearly all tensors end here, after three passes.
        if math.isfinite(squares) and (squares > 1e-30 or low == high == 0):
            parts.append((low, high, total, math.sqrt(squares)))
            continue
        found = torch.stack([part.isnan().sum(), part.isposinf().sum(), part.isneginf().sum()])
        non_finite = [old + new for old, new in zip(non_finite, found.tolist(), strict=True)]
        if (part := part[part.isfinite()]).numel():
            parts.append(_rescaled(part))
    finite: list[float | None] = [None] * 4
    if parts:
        lows, highs, totals, norms = zip(*parts, strict=True)
        figures = [
            min(lows),
            max(highs),
            sum(totals) / (count - sum(non_finite)),
            math.hypot(*norms),
        ]
        finite = [figure if math.isfinite(figure) else None for figure in figures]
    return {"non_finite": non_finite, "finite": finite}


def _widened(part: torch.Tensor) -> torch.Tensor:
    if part.is_complex():
        part = part.abs()
    if part.dtype in (torch.float32, torch.float64):
        return part
    is_wide_integer = not part.is_floating_point() and part.element_size() > 2
    return part.double() if is_wide_integer and part.device.type != "mps" else part.float()


def _rescaled(part: torch.Tensor) -> tuple[float, float, float, float]:
    """For finite elements whose squares overflow or vanish."""
    low, high = torch.stack(part.aminmax()).tolist()
    # A power of two divides exactly.
    scale = max(math.ldexp(0.5, math.frexp(max(-low, high))[1]), torch.finfo(part.dtype).tiny)
    part = part / scale
    total, squares = torch.stack([part.sum(), part.dot(part)]).tolist()
    return low, high, total * scale, math.sqrt(squares) * scale
