"""Questions about a trace. The keyword arguments are the command's flags."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from . import results
from ._call import Numbers, Path, Paths, Resources, Scope, Texts, ask

if TYPE_CHECKING:
    from typing_extensions import Unpack


def summary(
    paths: Paths,
    *,
    fail_above: float | None = None,
    library_path: Texts | None = None,
    **scope: Unpack[Scope],
) -> results.Summary:
    """What is wrong with this run? It passes unless a fault costs over `fail_above` percent."""
    return ask(
        results.Summary, "summary", paths, scope, fail_above=fail_above, library_path=library_path
    )


def info(paths: Paths, **scope: Unpack[Scope]) -> results.Info:
    """What is in this trace?"""
    return ask(results.Info, "info", paths, scope)


def profile(
    paths: Paths,
    *,
    by: Literal[
        "region", "rank", "path", "kernel", "module", "shape", "class", "sync", "annotation"
    ] = "region",
    filter: str | None = None,
    sort: Literal["time", "inclusive", "calls", "name", "rate"] = "time",
    top: int | None = None,
    library_path: Texts | None = None,
    **scope: Unpack[Scope],
) -> results.Profile:
    """Where does the time go?"""
    return ask(
        results.Profile,
        "profile",
        paths,
        scope,
        by=by,
        filter=filter,
        sort=sort,
        top=top,
        library_path=library_path,
    )


def memory(
    paths: Paths,
    *,
    top: int | None = None,
    library_path: Texts | None = None,
    **scope: Unpack[Scope],
) -> results.Memory:
    """What fills the device's memory?"""
    return ask(results.Memory, "memory", paths, scope, top=top, library_path=library_path)


def breakdown(
    paths: Paths, *, by: Literal["rank", "step"] = "rank", **scope: Unpack[Scope]
) -> results.Breakdown:
    """Compute, communication or idle?"""
    return ask(results.Breakdown, "breakdown", paths, scope, by=by)


def waits(
    paths: Paths,
    *,
    by: Literal["rank", "region", "step", "path", "cause"] = "rank",
    top: int | None = None,
    **scope: Unpack[Scope],
) -> results.Waits:
    """Who waits for whom?"""
    return ask(results.Waits, "waits", paths, scope, by=by, top=top)


def comm(paths: Paths, *, top: int | None = None, **scope: Unpack[Scope]) -> results.Comm:
    """Who sends what?"""
    return ask(results.Comm, "comm", paths, scope, top=top)


def critical_path(
    paths: Paths,
    *,
    by: Literal["rank", "region"] = "rank",
    top: int | None = None,
    **scope: Unpack[Scope],
) -> results.CriticalPath:
    """What would shorten the run?"""
    return ask(results.CriticalPath, "critical_path", paths, scope, by=by, top=top)


def what_if(
    paths: Paths,
    *,
    region: str | None = None,
    factor: float | None = None,
    on: Numbers | None = None,
    balance: bool = False,
    ideal_network: bool = False,
    **scope: Unpack[Resources],
) -> results.WhatIf:
    """What would a change win? `region` takes `factor` times as long `on` these ranks."""
    return ask(
        results.WhatIf,
        "what_if",
        paths,
        scope,
        Resources,
        region=region,
        factor=factor,
        on=on,
        balance=balance,
        ideal_network=ideal_network,
    )


def check(paths: Paths, *, top: int | None = None, **scope: Unpack[Scope]) -> results.Check:
    """Can I trust this trace?"""
    return ask(results.Check, "check", paths, scope, top=top)


def diff(
    base: Path,
    new: Path,
    *,
    fail_above: float | None = None,
    top: int | None = None,
    library_path: Texts | None = None,
    **scope: Unpack[Scope],
) -> results.Diff:
    """What got slower? It passes unless the time grew by over `fail_above` percent."""
    return ask(
        results.Diff,
        "diff",
        [base, new],
        scope,
        fail_above=fail_above,
        top=top,
        library_path=library_path,
    )


def scaling(
    runs: Iterable[Path], *, weak: bool = False, top: int | None = None, **scope: Unpack[Scope]
) -> results.Scaling:
    """What stops it from scaling? With `weak`, the problem grows with the size."""
    return ask(results.Scaling, "scaling", runs, scope, weak=weak, top=top)
