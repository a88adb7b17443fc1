"""Writes the operators of one step, with what goes in and what comes out."""

import math
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch

from ._files import StepFiles
from ._operators import Operator
from ._statistics import is_dense, measure

Entry = dict[str, Any]


@dataclass(slots=True)
class Memory:
    """What is known of one storage, which all views of a tensor share."""

    writer: int | None = None
    # Part of it may be left over from earlier use, or still be on its way from another rank.
    is_unwritten: bool = False
    # The names of the parameters in it, by their offset.
    parameters: dict[int, str] = field(default_factory=dict)
    # Most inputs are the output of an earlier operator, and need not be measured again.
    statistics: dict[object, Entry] = field(default_factory=dict)
    saved: dict[object, str] = field(default_factory=dict)


Memories = weakref.WeakKeyDictionary[torch.UntypedStorage, Memory]


class Step:
    def __init__(
        self,
        files: StepFiles,
        parameters: Iterable[tuple[str, torch.Tensor]],
        saves_tensors: bool,
        previous: "Step | None",
    ) -> None:
        self.files = files
        self._saves_tensors = saves_tensors
        self._calls = 0
        self._memories: Memories = weakref.WeakKeyDictionary()
        for storage, memory in list(previous._memories.items()) if previous else []:
            if memory.is_unwritten:
                self._memories[storage] = Memory(is_unwritten=True)
        for name, tensor in parameters:
            if _is_plain(tensor):
                self._memory(tensor).parameters.setdefault(int(tensor.storage_offset()), name)

    def inputs(self, operator: Operator, arguments: dict[str, Any]) -> list[Entry]:
        """Call it before the operator runs, which may change them."""
        entries = []
        for argument, given in arguments.items():
            is_read = not operator.is_view and argument not in operator.written
            for name, value in () if argument in operator.unread else leaves(argument, given):
                if entry := self._input(value, is_read):
                    entries.append({"name": name} | entry)
        return entries

    def finish(
        self, operator: Operator, arguments: dict[str, Any], result: Any, line: Entry
    ) -> list[Entry]:
        """Adds the outputs to an operator's line, and writes it. Gives the outputs."""
        changed = [
            (value, name in operator.unread)
            for name in arguments
            if name in operator.written
            for _, value in leaves(name, arguments[name])
        ]
        returned = result if isinstance(result, tuple | list) else [result]
        known = {id(value) for value, _ in changed}
        made = [(value, True) for _, value in leaves("", returned) if id(value) not in known]
        outputs = [
            {"name": str(at)} | entry
            for at, (value, is_replaced) in enumerate(changed + made)
            if (entry := self._output(value, operator, is_replaced))
        ]
        if operator.is_collective:
            line["is_collective"] = True
        self.files.write({"id": self._calls, "op": operator.name, **line, "outputs": outputs})
        self._calls += 1
        return outputs

    def _input(self, value: Any, is_read: bool) -> Entry | None:
        if not isinstance(value, torch.Tensor):
            return _setting(value)
        if not _is_plain(value):
            return _unusual(value)
        memory = self._memory(value)
        if memory.is_unwritten:
            if not is_read:
                return None
            # Kernels that PyTorch does not see, such as Triton's, fill buffers too.
            memory.statistics.clear()
            memory.saved.clear()
            memory.is_unwritten = not _covers_storage(value)
        entry = self._describe(value, memory)
        if memory.writer is not None:
            entry["from"] = memory.writer
        elif name := memory.parameters.get(int(value.storage_offset())):
            entry["parameter"] = name
        return entry

    def _output(self, value: Any, operator: Operator, is_replaced: bool) -> Entry | None:
        if not isinstance(value, torch.Tensor):
            return _setting(value)
        if not _is_plain(value):
            return _unusual(value)
        memory = self._memory(value)
        if not operator.is_view:
            memory.writer = self._calls
            memory.statistics.clear()
            memory.saved.clear()
            if operator.leaves_unwritten:
                memory.is_unwritten = True
            elif is_replaced:
                memory.is_unwritten &= not _covers_storage(value)
                return self._describe(value, memory)
        return None if memory.is_unwritten else self._describe(value, memory)

    def _describe(self, tensor: torch.Tensor, memory: Memory) -> Entry:
        start = (tensor.dtype, tensor.storage_offset(), tensor.is_neg(), tensor.is_conj())
        view = (start, tensor.shape, tensor.stride())
        elements = (start, tensor.numel()) if is_dense(tensor) else view
        if elements not in memory.statistics:
            memory.statistics[elements] = measure(tensor)
        entry = _form(tensor) | memory.statistics[elements]
        if self._saves_tensors:
            if view not in memory.saved:
                memory.saved[view] = self.files.save(tensor)
            entry["saved"] = memory.saved[view]
        return entry

    def _memory(self, tensor: torch.Tensor) -> Memory:
        storage = tensor.untyped_storage()
        return self._memories.get(storage) or self._memories.setdefault(storage, Memory())


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Takes lists of tensors apart. A list of numbers, such as a shape, is one value."""
    if isinstance(value, list | tuple) and (not name or not _is_numbers(value)):
        for at, item in enumerate(value):
            yield from leaves(f"{name}.{at}", item)
    else:
        yield name, value


def _is_numbers(values: Iterable[Any]) -> bool:
    return all(
        isinstance(it, int) or (isinstance(it, float) and math.isfinite(it)) for it in values
    )


def _setting(value: Any) -> Entry | None:
    """Devices, types and the like are left out: two runs may differ in them and still agree."""
    if isinstance(value, complex) or (isinstance(value, float) and not math.isfinite(value)):
        return {"value": str(value)}
    return {"value": value} if isinstance(value, int | float | str | list | tuple) else None


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether it is numbers in a storage of its own."""
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return False
    if isinstance(tensor, torch.nn.parameter.UninitializedTensorMixin):
        return False
    is_special = tensor.is_meta or tensor.is_quantized or tensor.is_nested
    if is_special or tensor.layout != torch.strided or tensor._is_zerotensor():
        return False
    # Sharded training frees a parameter's storage between uses.
    return bool(tensor.untyped_storage().nbytes() > 0 or tensor.numel() == 0)


def _unusual(tensor: torch.Tensor) -> Entry | None:
    if tensor.is_nested:
        return _form(tensor.values()) | measure(tensor.values())
    if tensor.is_quantized:
        return _form(tensor) | measure(tensor.dequantize())
    if tensor.layout != torch.strided and not tensor.is_meta:
        stored = tensor._values() if tensor.is_sparse else tensor.to_dense()
        return _form(stored) | measure(stored)
    return None


def _form(tensor: torch.Tensor) -> Entry:
    return {"shape": tuple(tensor.shape), "dtype": str(tensor.dtype).removeprefix("torch.")}


def _covers_storage(tensor: torch.Tensor) -> bool:
    return is_dense(tensor) and tensor.nbytes == tensor.untyped_storage().nbytes()
