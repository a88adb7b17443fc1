"""Records every operator that a model runs."""

import contextlib
import itertools
import os
import sys
import threading
from collections.abc import Callable, Container
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch.nn.modules import module as hooks
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from . import _files
from ._job import rank_and_size
from ._operators import Operator, describe
from ._sites import Sites
from ._step import Step

if TYPE_CHECKING:
    from typing_extensions import Self

# Stands for the model's return, so that an operator that was lost at its very end still shows.
RESULT = Operator("result", (), frozenset(), frozenset(), False, False, False)

# These hold no numbers of their own.
UNRECORDED = {"profiler", "prim", "higher_order"}


class NanFound(FloatingPointError):
    """An operator gave a NaN, and the recording was told to stop at one."""


class record:
    """Records the operators of a `with` block, forward and backward, for `proftool.tensor`.

    Each call of `model` after the first begins a new step, counted from `first_step`.

    tensors: save whole tensors beside their statistics.
    steps: record only the steps with these numbers.
    stop_at_nan: raise `NanFound` from the first operator that gives a NaN.
    overwrite: replace an earlier recording in `folder`.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        folder: str | os.PathLike[str],
        *,
        tensors: bool = False,
        steps: Container[int] | None = None,
        stop_at_nan: bool = False,
        overwrite: bool = False,
        first_step: int = 0,
    ) -> None:
        self._model, self._folder = model, Path(folder)
        self._saves_tensors, self._chosen_steps = tensors, steps
        self._stops_at_nan, self._overwrites = stop_at_nan, overwrite
        self._number = first_step
        self._step: Step | None = None
        self._has_called_model = False
        self._names: dict[int, str] = {}
        self._sites = Sites({})
        self._thread = threading.get_ident()
        # The backward pass has a thread for each device.
        self._lock = threading.Lock()
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> "Self":
        _files.clear(self._folder, self._number, *rank_and_size(), self._overwrites)
        self._thread, self._has_called_model = threading.get_ident(), False
        self._names = {id(module): name for name, module in _unwrapped(self._model).named_modules()}
        with contextlib.ExitStack() as undo:
            self._begin_step(None)
            undo.callback(self._end_step)
            # Hooks on the modules themselves would turn off PyTorch's fused transformer layers.
            undo.enter_context(hooks.register_module_forward_pre_hook(self._enter_module))
            undo.enter_context(
                hooks.register_module_forward_hook(self._leave_module, always_call=True)
            )
            undo.enter_context(_Interceptor(self._run))
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._undo.close()

    def _begin_step(self, previous: Step | None) -> None:
        if self._chosen_steps is None or self._number in self._chosen_steps:
            model = _unwrapped(self._model)
            parameters = itertools.chain(model.named_parameters(), model.named_buffers())
            files = _files.StepFiles(self._folder, self._number, *rank_and_size())
            self._step = Step(files, parameters, self._saves_tensors, previous)

    def _end_step(self) -> Step | None:
        step, self._step = self._step, None
        self._number += 1
        if step:
            step.files.close()
        return step

    def _is_outermost_call(self, module: torch.nn.Module) -> bool:
        is_model = module is self._model or module is _unwrapped(self._model)
        is_forward = threading.get_ident() == self._thread and _running_node() is None
        return is_model and is_forward and not self._sites.is_in_model()

    def _enter_module(self, module: torch.nn.Module, _: object) -> None:
        is_step = self._is_outermost_call(module)
        if is_step:
            if self._has_called_model:
                self._begin_step(self._end_step())
            self._has_called_model = True
        name = "" if module is self._model else self._names.get(id(module), type(module).__name__)
        self._sites.enter(name, sys._getframe(1), is_step)

    def _leave_module(self, module: torch.nn.Module, _: object, result: object) -> None:
        self._sites.leave()
        if self._step and self._is_outermost_call(module):
            tensors = [leaf for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
            with _disable_current_modes(), torch.no_grad(), torch.autocast("cpu", enabled=False):
                inputs = self._step.inputs(RESULT, {str(at): it for at, it in enumerate(tensors)})
            line = self._sites.current(None).fields() | {"inputs": inputs}
            self._step.finish(RESULT, {}, None, line)

    def _run(self, overload: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        step, node = self._step, _running_node()
        # A process group's threads inherit the mode, and run in no fixed order.
        is_foreign = node is None and threading.get_ident() != self._thread
        if step is None or is_foreign or getattr(overload, "namespace", "") in UNRECORDED:
            return overload(*args, **kwargs)
        operator = describe(overload)
        arguments = dict(zip(operator.arguments, args, strict=False)) | kwargs
        with self._lock:
            site = self._sites.current(node)
            line = site.fields() | {"inputs": step.inputs(operator, arguments)}
        if node is not None:
            line["node"] = node.name().rpartition("::")[2]
        result = overload(*args, **kwargs)
        with self._lock:
            outputs = step.finish(operator, arguments, result, line)
        if self._stops_at_nan and any(output.get("non_finite", [0])[0] for output in outputs):
            self._stops_at_nan = False
            raise NanFound(
                f"{operator.name} gave a NaN at {site.file}:{site.line}, in step {self._number}; "
                f"`proftool tensor check {self._folder}` says where it came from"
            )
        return result


class _Interceptor(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, run: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> None:
        super().__init__()
        self._run = run

    def __torch_dispatch__(
        self,
        func: Any,
        types: tuple[type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        # A subclass such as DTensor goes first, and its operators on plain tensors come back here.
        if any(kind is not torch.Tensor for kind in types):
            return NotImplemented
        return self._run(func, args, kwargs or {})


def _running_node() -> Any:
    return torch._C._current_autograd_node()


def _unwrapped(model: torch.nn.Module) -> torch.nn.Module:
    """Without the wrappers for data parallelism and compiling, so that names match across runs."""
    if isinstance(model, torch.nn.parallel.DistributedDataParallel):
        return _unwrapped(model.module)
    inner = model._modules.get("_orig_mod")
    return model if inner is None else _unwrapped(inner)
