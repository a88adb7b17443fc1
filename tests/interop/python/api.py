"""Uses the package beside the command. The arguments: a scenario, and its inputs."""

import json
import os
import signal
import subprocess
import sys
import threading
import types
import typing
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import proftool

DATA = Path(os.environ["DATA"])
PLANTED = DATA / "otf2/planted-imbalance"
# The rows that the command has no `--by` for.
FLAGS: dict[tuple[str, str], list[str]] = {
    ("profile", "region"): [],
    ("profile", "rank"): ["--per-rank"],
    ("profile", "path"): ["--tree"],
    ("profile", "kernel"): ["--kernels"],
    ("breakdown", "rank"): [],
    ("breakdown", "step"): ["--per-step"],
}


def command(*words: object) -> str:
    line = [os.environ["PROFTOOL"], *map(str, words)]
    return subprocess.run(line, capture_output=True, text=True, check=False).stdout


def fits(value: object, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(fits(value, part) for part in parts)
    if origin in (list, proftool.Table):
        return isinstance(value, list) and all(fits(item, parts[0]) for item in value)
    if not isinstance(value, origin or hint):
        return False
    if isinstance(value, proftool.Record):
        assert_typed(value)
    return True


def assert_typed(record: proftool.Record) -> None:
    hints = typing.get_type_hints(type(record))
    undeclared = set(record) - {name.removesuffix("_") for name in hints}
    assert not undeclared, (type(record), undeclared)
    for name, hint in hints.items():
        assert fits(getattr(record, name), hint), (type(record), name, getattr(record, name))


def assert_like(result: proftool.Result, *words: object) -> None:
    assert result.to_dict() == json.loads(command(*words, "--format=json")), words
    assert f"{result}\n" == command(*words), words
    assert_typed(result)


def answers(kineto: str, training: str, good: str, bad: str) -> None:
    warnings.simplefilter("ignore", proftool.InputWarning)
    questions = ["summary", "info", "memory", "comm", "check"]
    rows = {
        "profile": "region rank path kernel module shape class sync annotation",
        "breakdown": "rank step",
        "waits": "rank region step path cause",
        "critical-path": "rank region",
    }
    for run in [PLANTED, Path(kineto), Path(training)]:
        for question in questions:
            assert_like(getattr(proftool, question)(run), question, run)
        for question, choices in rows.items():
            for by in choices.split():
                result = getattr(proftool, question.replace("-", "_"))(run, by=by)
                assert_like(result, question, run, *FLAGS.get((question, by), ["--by", by]))
        assert_like(proftool.what_if(run, balance=True), "what-if", run, "--balance")
        assert_like(proftool.diff(run, run), "diff", run, run)
    assert_like(
        proftool.scaling([PLANTED, kineto], weak=True), "scaling", PLANTED, kineto, "--weak"
    )
    stuck = DATA / "flight_recorder/stuck"
    assert_like(proftool.summary(stuck), "summary", stuck)
    part = proftool.waits(PLANTED, rank=range(1, 3), start="100ms", end=10**9)
    assert_like(part, "waits", PLANTED, "--rank=1-2", "--start=100ms", "--end=1s")
    assert_like(proftool.tensor.stats(bad), "tensor", "stats", bad)
    assert_like(proftool.tensor.check(bad), "tensor", "check", bad)
    assert_like(
        proftool.tensor.diff(good, bad, rtol=0.1), "tensor", "diff", good, bad, "--rtol=0.1"
    )

    finding = proftool.summary(PLANTED).findings[0]
    assert (finding.kind, finding.ranks, finding.causes[0].region) == ("late_rank", [2], "compute")
    assert proftool.tensor.check(good).passes and not proftool.tensor.check(bad).passes
    assert not proftool.summary(PLANTED, fail_above=10).passes
    proftool.report(PLANTED).save("run.html")
    assert Path("run.html").read_text() == command("report", PLANTED, "-o", "-")


def tables(kineto: str) -> None:
    summary = proftool.summary(kineto)
    assert not {"pandas", "polars", "torch"} & sys.modules.keys()
    for html in [summary._repr_html_(), proftool.report(kineto)._repr_html_()]:
        assert "img src" in html and "<img" not in html
    ranks = proftool.breakdown(kineto).ranks
    for frame in [ranks.to_pandas(), ranks.to_polars()]:
        assert list(frame["compute_ns"]) == [5 * 200_000, 5 * 600_000]
    assert len(summary.findings.to_polars()) == len(summary.findings.to_pandas()) > 0
    assert "kind" in summary.problems.to_pandas().columns


def raises(kind: type[BaseException], words: str, call: Callable[[], object]) -> None:
    try:
        call()
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def mistakes() -> None:
    untyped: Any = proftool
    raises(proftool.Error, "nowhere", lambda: proftool.summary("nowhere"))
    raises(proftool.Error, "no rank 9", lambda: proftool.summary(PLANTED, rank=9))
    raises(proftool.Error, "", lambda: proftool.summary([]))
    raises(ValueError, "start", lambda: proftool.summary(PLANTED, start="soon"))
    raises(ValueError, "by", lambda: untyped.profile(PLANTED, by="colour"))
    raises(TypeError, "ranks", lambda: untyped.summary(PLANTED, ranks=1))
    raises(AttributeError, "nothing", lambda: untyped.summary(PLANTED).nothing)
    Path("notes.html").write_text("mine")
    raises(proftool.Error, "notes.html", lambda: proftool.report(PLANTED).save("notes.html"))
    warnings.simplefilter("error")
    skewed = DATA / "otf2/eztrace-planted-skewed"
    raises(proftool.InputWarning, "clock_skew", lambda: proftool.waits(skewed))


def interrupts(run: str) -> None:
    reading, shares = threading.Event(), []

    def listen(stage: str, done: int, total: int) -> None:
        if stage == "reading":
            shares.append(done / total)
            reading.set()

    def interrupt() -> None:
        reading.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    raises(KeyboardInterrupt, "", lambda: proftool.summary(run, progress=listen, threads=1))
    assert shares and max(shares) < 1, shares
    assert proftool.info(PLANTED).rank_count == 4


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
