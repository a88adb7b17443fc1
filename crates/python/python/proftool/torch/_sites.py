"""Which module and which source line an operator runs in."""

import functools
import linecache
import os
import sys
import sysconfig
import threading
from dataclasses import dataclass
from types import FrameType
from typing import Any, Literal

import torch

FRAMEWORK = tuple(os.path.dirname(file) + os.sep for file in (torch.__file__, __file__))
STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
# The autograd nodes whose forward site is kept. A graph is far smaller.
MOST_NODES = 1 << 20


@dataclass(frozen=True, slots=True)
class Site:
    module: str = ""
    file: str | None = None
    line: int = 0

    def fields(self) -> dict[str, Any]:
        if self.file is None:
            return {"module": self.module}
        code = linecache.getline(self.file, self.line).strip()
        return {"module": self.module, "file": self.file, "line": self.line, "code": code}


@functools.cache
def _owner(file: str) -> Literal["framework", "library", "user"]:
    if file.startswith((*FRAMEWORK, "<frozen")):
        return "framework"
    if "site-packages" in file or "dist-packages" in file:
        return "library"
    return "framework" if file.startswith(STANDARD_LIBRARY) else "user"


class Sites(threading.local):
    """Follows the modules that each thread is in. `by_node` is shared by all threads."""

    def __init__(self, by_node: dict[int, Site]) -> None:
        self._by_node = by_node
        self._modules: list[str] = []
        # The frame that calls the model, and how many modules are open around that call.
        self._entry: FrameType | None = None
        self._entry_depth = 0
        self._latest = Site()
        self._next_node = _next_node()

    def enter(self, module: str, frame: FrameType, is_model: bool) -> None:
        if is_model:
            self._entry, self._entry_depth = frame, len(self._modules)
        self._modules.append(module)

    def leave(self) -> None:
        del self._modules[-1:]
        if len(self._modules) <= self._entry_depth:
            self._entry = None

    def is_in_model(self) -> bool:
        return self._entry is not None

    def current(self, node: Any) -> Site:
        """`node` is that of the autograd graph which is running, if any."""
        module = self._modules[-1] if self._modules else ""
        frame = self._innermost_frame(is_backward=node is not None)
        site = Site(module, frame.f_code.co_filename, frame.f_lineno) if frame else Site(module)
        # A module that runs in the backward pass is being recomputed, and is a site of its own.
        if node is not None and not self._modules:
            forward = self._by_node.get(node._sequence_nr(), site)
            site = Site(forward.module, site.file, site.line) if frame else forward
        self._claim_nodes(site)
        return site

    def _innermost_frame(self, is_backward: bool) -> FrameType | None:
        """The user's, or a library's where the model has no line of the user's."""
        frame: FrameType | None = sys._getframe(2)
        in_library = None
        while frame is not None:
            owner = _owner(frame.f_code.co_filename)
            if owner == "user":
                return frame
            if owner == "library":
                in_library = in_library or frame
            leaves_model = frame is self._entry and in_library is not None
            if leaves_model or (is_backward and frame.f_code.co_name == "_engine_run_backward"):
                break
            frame = frame.f_back
        return in_library

    def _claim_nodes(self, site: Site) -> None:
        """Autograd makes an operator's node just before it runs, and any others just after."""
        end = _next_node()
        for number in range(max(self._next_node, end - 8), end):
            self._by_node[number] = site if number == end - 1 else self._latest
        self._next_node, self._latest = end, site
        if len(self._by_node) > MOST_NODES:
            for number in list(self._by_node)[: MOST_NODES // 2]:
                del self._by_node[number]


def _next_node() -> int:
    return int(torch._C._autograd._get_sequence_nr())
