"""Plants faults in real PyTorch jobs, and has the package find them. The argument is a scenario."""

import os
import sys
from pathlib import Path
from typing import Any

import models
import proftool
import torch
from api import raises
from proftool.torch import NanFound, record


def assert_at(found: Any, mark: str, operator: str = "") -> None:
    assert found and (found.file, found.line) == ("models.py", models.line_of(mark)), found
    assert operator in found.op, found


def record_language_model(folder: str, activation: Any = None, **options: Any) -> None:
    model, batch = models.language_model()
    if activation:
        model.transformer.h[3].mlp.act = activation
    with record(model, folder, **options):
        model(**batch).loss.backward()


def torch_nan_in_a_real_model() -> None:
    record_language_model("good")
    record_language_model("bad", models.RootActivation())
    assert proftool.tensor.check("good").with_nan == 0
    nan = proftool.tensor.check("bad").first_nan
    assert_at(nan, "root", "sqrt")
    assert nan and nan.origin == "made" and "h.3.mlp.act" in nan.op


def torch_wrong_activation_in_a_real_model() -> None:
    record_language_model("good")
    record_language_model("again")
    record_language_model("bad", models.QuickActivation())
    assert proftool.tensor.diff("good", "again").passes
    assert_at(proftool.tensor.diff("good", "bad").first_difference, "quick", "h.3.mlp.act")


def torch_nan_in_the_backward_pass() -> None:
    model = models.Distance()
    with record(model, "run"):
        model(torch.tensor([[1.0, 2, 3], [0, 0, 0]])).sum().backward()
    check = proftool.tensor.check("run")
    assert_at(check.first_inf, "distance")
    assert check.first_inf and check.first_inf.leads_to and check.first_nan


def torch_modules_gained_and_lost() -> None:
    variants = {"plain": (1.0, False), "refactored": (1.0, True), "wrong": (1.01, True)}
    for tensors in (False, True):
        for folder, settings in variants.items():
            model = models.Small(*settings)
            with record(model, folder, tensors=tensors, overwrite=True):
                models.train(model, 2)
        assert proftool.tensor.diff("plain", "refactored").passes
        for base, new in [("plain", "wrong"), ("wrong", "plain")]:
            assert_at(proftool.tensor.diff(base, new).first_difference, "scale", "mul")


def torch_results_are_unchanged() -> None:
    for is_mixed in (False, True):
        with torch.autocast("cpu", enabled=is_mixed):
            expected, model = models.train(models.Small(), 3), models.Small()
            with record(model, "run", tensors=True, overwrite=True):
                recorded = models.train(model, 3)
        assert all(torch.equal(*pair) for pair in zip(expected, recorded, strict=True))
        assert proftool.tensor.check("run").passes
    model, batch = models.language_model()
    with record(model, "real"):
        logits = model(**batch).logits
    assert torch.equal(logits, model(**batch).logits)


def torch_options_of_a_recording() -> None:
    model = models.Small()
    with record(model, "chosen", steps={1, 3}):
        models.train(model, 5)
    assert {row.iteration for row in proftool.tensor.stats("chosen").tensors} == {1, 3}
    raises(FileExistsError, "overwrite=True", record(model, "chosen").__enter__)

    values, root = torch.tensor([3.0, 8, -5]), models.RootActivation()

    def stopped() -> None:
        with record(root, "stopped", stop_at_nan=True):
            root(values)

    raises(NanFound, f"models.py:{models.line_of('root')}", stopped)
    nan = proftool.tensor.check("stopped").first_nan
    assert nan and (nan.nan, nan.min, nan.max, nan.mean) == (1, 2, 3, 2.5), nan

    handler = proftool.torch.profile("handled")
    with torch.profiler.profile(on_trace_ready=handler):
        models.train(model, 1)
    assert any(row.name == "aten::addmm" for row in proftool.profile("handled").regions)


def torch_slow_rank_under_gloo() -> None:
    torch.multiprocessing.spawn(models.train_in_parallel, args=(3, os.getcwd()), nprocs=3)
    finding = proftool.summary("trace").findings[0]
    assert (finding.kind, finding.ranks) == ("late_rank", [1]), finding
    assert (Path(finding.file or "").name, finding.line) == ("models.py", models.line_of("augment"))
    nan = proftool.tensor.check("numbers").first_nan
    assert_at(nan, "logarithm", "log")
    assert nan and nan.rank == 2, nan


if __name__ == "__main__":
    globals()[sys.argv[1]]()
