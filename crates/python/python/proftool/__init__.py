"""Says which rank, which operation and which line made a parallel job slow, stuck or wrong.

Each question of the `proftool` command is a function here, or in `proftool.tensor`.
`proftool.torch` records PyTorch jobs for them.
"""

import importlib
from typing import TYPE_CHECKING

from . import results, tensor
from ._call import InputWarning
from ._native import VERSION as __version__
from ._native import Error
from ._questions import (
    breakdown,
    check,
    comm,
    critical_path,
    diff,
    info,
    memory,
    profile,
    scaling,
    summary,
    waits,
    what_if,
)
from ._records import Record, Result, Table
from ._report import Report, report

__all__ = [
    "Error",
    "InputWarning",
    "Record",
    "Report",
    "Result",
    "Table",
    "__version__",
    "breakdown",
    "check",
    "comm",
    "critical_path",
    "diff",
    "info",
    "memory",
    "profile",
    "report",
    "results",
    "scaling",
    "summary",
    "tensor",
    "waits",
    "what_if",
]

if TYPE_CHECKING:
    from . import torch  # noqa: F401
else:

    def __getattr__(name: str) -> object:
        # PyTorch is optional and slow to import, so it waits for its first use.
        if name == "torch":
            return importlib.import_module(".torch", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
