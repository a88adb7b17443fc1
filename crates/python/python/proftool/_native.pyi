import os
from collections.abc import Sequence
from typing import TypeAlias, TypedDict

_Path: TypeAlias = str | os.PathLike[str]

VERSION: str

class Error(Exception): ...

class _Reply(TypedDict):
    json: str
    text: str
    warnings: list[str]
    passes: bool
    doubt: str | None

class Page:
    def __init__(
        self, paths: Sequence[_Path], base: _Path | None, arguments: dict[str, object]
    ) -> None: ...
    def html(self) -> str: ...
    def warnings(self) -> list[str]: ...
    def save(self, path: _Path) -> None: ...

def ask(question: str, paths: Sequence[_Path], arguments: dict[str, object]) -> _Reply: ...
def run_command(arguments: Sequence[str]) -> int: ...
