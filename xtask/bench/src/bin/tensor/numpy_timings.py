"""numpy's side of the tensor benchmark, and its inputs.

Large files are mapped and widened to float64 in blocks that stay in the cache, into buffers that are
allocated once. NaNs and infinities are looked for only in a block whose sum of squares shows some.
"""

import json
import math
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BLOCK = 1 << 15
Floats = NDArray[np.float64]


def blocks(path: Path) -> Iterator[Floats]:
    if path.stat().st_size < BLOCK:
        yield np.load(path).ravel().astype(np.float64)
        return
    values = np.asarray(np.load(path, mmap_mode="r")).ravel()
    buffer = np.empty(BLOCK)
    for start in range(0, values.size, BLOCK):
        block = values[start : start + BLOCK]
        buffer[: block.size] = block
        yield buffer[: block.size]


def stats(path: Path) -> dict[str, float]:
    count, nan, inf, total, squares, low, high = 0, 0, 0, 0.0, 0.0, math.inf, -math.inf
    for block in blocks(path):
        square = float(block @ block)
        if not math.isfinite(square):
            nan, inf = nan + int(np.isnan(block).sum()), inf + int(np.isinf(block).sum())
            block = block[np.isfinite(block)]
            square = float(block @ block)
        count, total, squares = count + block.size, total + block.sum(), squares + square
        low, high = min(low, block.min()), max(high, block.max())
    mean = total / count
    return {"nan": nan, "inf": inf, "min": low, "max": high, "mean": mean, "l2": math.sqrt(squares)}


def compare(base_path: Path, new_path: Path) -> dict[str, float]:
    bases, news, dot, absolute, relative = 0.0, 0.0, 0.0, 0.0, 0.0
    for base, new in zip(blocks(base_path), blocks(new_path), strict=True):
        bases, news = bases + float(base @ base), news + float(new @ new)
        dot += float(base @ new)
        error = np.abs(np.subtract(new, base, out=new), out=new)
        absolute = max(absolute, error.max())
        relative = max(
            relative, np.fmax.reduce(np.divide(error, np.abs(base, out=base), out=error))
        )
    cosine = dot / math.sqrt(bases * news)
    return {"cosine": cosine, "max_abs_error": absolute, "max_rel_error": relative}


def generate(folder: Path, dtype: str, count: int, files: int) -> None:
    """Normal values in `base`, and in `new` the same with rounding noise."""
    random = np.random.default_rng(1)
    for side in ("base", "new"):
        (folder / side).mkdir(parents=True)
    for index in range(files):
        base = random.standard_normal(min(count, 1 << 24), dtype=np.float32)
        new = base * (1 + 1e-6 * random.standard_normal(base.size, dtype=np.float32))
        for side, values in (("base", base), ("new", new)):
            whole = np.tile(values.astype(dtype), count // base.size)
            np.save(folder / side / f"{index}.npy", whole)


def save(folder: Path, count: int, files: int) -> float:
    values = np.ones(count, dtype=np.float32)
    start = time.perf_counter()
    for index in range(files):
        np.save(f"{folder}/{index}.npy", values)
    return time.perf_counter() - start


def main(job: str, *arguments: str) -> object:
    np.seterr(all="ignore")
    first = Path(arguments[0])
    if job == "generate":
        generate(first, arguments[1], int(arguments[2]), int(arguments[3]))
        return np.__version__
    if job == "save":
        return save(first, int(arguments[1]), int(arguments[2]))
    if job == "stats":
        return stats(first)
    second = Path(arguments[1])
    if first.is_file():
        return compare(first, second)
    results = {path.name: compare(path, second / path.name) for path in first.iterdir()}
    return results["0.npy"]


print(json.dumps(main(*sys.argv[1:])))
