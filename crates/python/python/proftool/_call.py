"""What all questions share: their common arguments, progress and warnings."""

import contextlib
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypedDict, TypeVar

from . import _native
from ._records import Result

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]
Numbers = int | str | Iterable[int]
Texts = str | Iterable[str]
R = TypeVar("R", bound=Result)

# Work that ends sooner shows no progress.
QUIET_SECONDS = 0.3


class InputWarning(UserWarning):
    """Something is wrong with the input. The result's `problems` have the details."""


class Work(TypedDict, total=False):
    threads: int | None
    progress: bool | Callable[[str, int, int], object]


class Resources(Work, total=False):
    memory: int | str | None


class Scope(Resources, total=False):
    rank: Numbers | None
    start: int | str | None
    end: int | str | None
    step: int | str | None
    step_region: str | None
    within: str | None
    communication: Texts | None


class TensorScope(Work, total=False):
    rank: Numbers | None
    iteration: Numbers | None
    dtype: Texts | None


def listed(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@contextlib.contextmanager
def arguments(given: Mapping[str, object], kind: type) -> Iterator[dict[str, object]]:
    """Checks the common arguments, and shows progress until the block ends."""
    if unknown := given.keys() - kind.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    start, is_shown = time.monotonic(), False

    def show(stage: str, done: int, total: int) -> None:
        nonlocal is_shown
        if time.monotonic() - start > QUIET_SECONDS:
            is_shown = True
            print(f"\r{stage:12}{done / max(total, 1):5.0%}", end="", file=sys.stderr, flush=True)

    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    progress = given.get("progress", is_watched)
    try:
        yield {**given, "progress": show if progress is True else progress or None}
    finally:
        if is_shown:
            print(f"\r{'':17}\r", end="", file=sys.stderr, flush=True)


def warn(texts: Iterable[str], depth: int) -> None:
    """`depth` is the number of our calls between the user's line and this one."""
    for text in texts:
        warnings.warn(text, InputWarning, stacklevel=depth + 2)


def ask(
    result: type[R],
    question: str,
    paths: Paths,
    common: Mapping[str, object],
    kind: type = Scope,
    **own: object,
) -> R:
    with arguments(common, kind) as checked:
        reply = _native.ask(question, listed(paths), checked | own)
    warn(reply["warnings"], depth=2)
    return result(reply)
