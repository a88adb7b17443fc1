"""Questions about tensors: a dump, a folder of tensors, a checkpoint or a single file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._call import Path, TensorScope, ask
from ._records import Record, Result, Table

if TYPE_CHECKING:
    from typing_extensions import Unpack


def stats(path: Path, *, bins: int | None = None, **scope: Unpack[TensorScope]) -> Stats:
    """What is in these tensors?"""
    return ask(Stats, "tensor_stats", path, scope, TensorScope, bins=bins)


def check(path: Path, **scope: Unpack[TensorScope]) -> Check:
    """Where did the NaN start?"""
    return ask(Check, "tensor_check", path, scope, TensorScope)


def diff(
    base: Path,
    new: Path,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    top: int | None = None,
    **scope: Unpack[TensorScope],
) -> Diff:
    """Where did two runs part? An element differs if |new - base| > atol + rtol * |base|."""
    return ask(Diff, "tensor_diff", [base, new], scope, TensorScope, rtol=rtol, atol=atol, top=top)


class Place(Record):
    name: str
    rank: int | None
    iteration: int | None
    op: str
    tensor: str
    file: str | None
    line: int | None


class Measured(Place):
    dtype: str | None
    shape: list[int]
    count: int
    nan: int | None
    pos_inf: int | None
    neg_inf: int | None
    zero: int | None
    min: float | None
    max: float | None
    mean: float | None
    l2: float | None
    exact_min: int | None
    exact_max: int | None


class Compared(Place):
    verdict: str
    error: float | None
    dtype: str | None
    shape: list[int] | None
    base_dtype: str | None
    base_shape: list[int] | None
    nan: int | None
    inf: int | None
    cosine: float | None
    distance: float | None
    max_abs_error: float | None
    max_rel_error: float | None
    within_one_thousandth: float | None
    within_five_thousandths: float | None
    worst_index: list[int] | None
    worst_base: float | None
    worst_new: float | None
    rtol: float | None
    atol: float | None


class Producer(Record):
    op: str
    file: str | None
    line: int | None


class _Finding(Record):
    path: str | None
    code: str | None
    origin: str
    from_: Producer | None
    base_from: Producer | None
    leads_to: Place | None
    text: str


class NonFinite(Measured, _Finding):
    """The tensor in which an Inf or a NaN first shows."""


class Difference(Compared, _Finding):
    """The tensor in which two runs first part in some way."""


class Histogram(Record):
    edges: list[float]
    counts: list[int]
    is_sampled: bool


class Stats(Result):
    layout: str
    tensors: Table[Measured]
    histogram: Histogram | None


class Check(Result):
    layout: str
    checked: int
    with_inf: int
    with_nan: int
    first_inf: NonFinite | None
    first_nan: NonFinite | None


class Diff(Result):
    compared: int
    different: int
    first_difference: Difference | None
    first_inf: Difference | None
    first_nan: Difference | None
    first_missing_op: str | None
    only_in_base: Table[Place]
    only_in_new: Table[Place]
    base_prefix: str | None
    new_prefix: str | None
    tensors: Table[Compared]
