"""Prints the seconds of distilgpt2's quickest step, under the recorder that the argument names."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from transformers import AutoModelForCausalLM

ROUNDS = 5
BATCH = (4, 64)


@contextlib.contextmanager
def under_msprobe(debugger: Any, model: Any) -> Iterator[None]:
    debugger.start(model)
    yield
    debugger.stop()
    debugger.step()


def main(recorder: str) -> None:
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokens, times = torch.randint(50_000, BATCH), []
    if recorder == "msprobe":
        from msprobe.pytorch import PrecisionDebugger

        # msprobe wraps this function, which new versions of PyTorch lack. The model never calls it.
        vars(torch.jit).setdefault("script", None)
        # At this level it records operators with their stacks, as we do.
        debugger = PrecisionDebugger(task="statistics", dump_path="msprobe", level="L1")
    for step in range(ROUNDS):
        recording: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
        if recorder == "msprobe":
            recording = under_msprobe(debugger, model)
        elif recorder == "proftool":
            from proftool.torch import record

            recording = record(model, "proftool", first_step=step)
        model.zero_grad()
        start = time.perf_counter()
        with recording:
            model(tokens, labels=tokens).loss.backward()
        times.append(time.perf_counter() - start)
    print(min(times))


if __name__ == "__main__":
    main(sys.argv[1])
