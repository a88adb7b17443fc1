"""A command's JSON as objects with typed attributes."""

from __future__ import annotations

import copy
import functools
import html
import json
import keyword
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from . import _native

if TYPE_CHECKING:
    import pandas
    import polars

HTML_ROWS = 20


class Record(Mapping[str, Any]):
    """A JSON object. Its fields are attributes, with `_` after a name that is a Python keyword.

    An attribute that this input has no field for is None.
    """

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return copy.deepcopy(self._fields)

    def __getitem__(self, key: str) -> Any:
        return _typed(self._fields[key], _field_types(type(self)).get(key))

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *typing.get_type_hints(type(self))]

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={value!r}" for key, value in self.items())
        return f"{type(self).__name__}({fields})"

    # A type checker that saw this would accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if _key(name) not in _field_types(type(self)):
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            value = self.__dict__[name] = self.get(_key(name))
            return value


Row = TypeVar("Row", bound=Record)


class Table(list[Row]):
    """A list of records of one kind."""

    def __init__(self, rows: Iterable[Row], kind: type[Row]) -> None:
        super().__init__(rows)
        self._kind = kind

    def to_pandas(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self._columns())

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self._columns(), strict=False)

    def _columns(self, rows: int | None = None) -> dict[str, list[Any]]:
        types, shown = _field_types(self._kind), [row._fields for row in self[:rows]]
        keys = dict.fromkeys(key for row in shown for key in row) or types
        return {key: [_number(row.get(key), types.get(key)) for row in shown] for key in keys}

    def _repr_html_(self) -> str:
        def line(tag: str, values: Iterable[object]) -> str:
            texts = ("" if value is None else html.escape(str(value)) for value in values)
            return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

        columns = self._columns(HTML_ROWS)
        body = "".join(line("td", row) for row in zip(*columns.values(), strict=True))
        more = f"<p>… and {len(self) - HTML_ROWS:,} more</p>" if len(self) > HTML_ROWS else ""
        # A notebook would take the text between two dollar signs for a formula.
        return f'<table class="tex2jax_ignore mathjax_ignore">{line("th", columns)}{body}</table>{more}'


class Problem(Record):
    kind: str
    count: int
    text: str
    remedy: str | None
    is_grave: bool
    places: list[str] | None


class Result(Record):
    """The answer to a question. It prints as the command does."""

    problems: Table[Problem]
    notes: Table[Problem]

    def __init__(self, reply: _native._Reply) -> None:
        super().__init__(json.loads(reply["json"]))
        self._text, self._passes, self._doubt = reply["text"], reply["passes"], reply["doubt"]

    @property
    def passes(self) -> bool:
        """Whether the command would exit with 0. Raises `Error` where it would exit with 2."""
        if self._doubt is not None:
            raise _native.Error(self._doubt)
        return self._passes

    def __repr__(self) -> str:
        return self._text.removesuffix("\n")

    def _repr_html_(self) -> str:
        tables = "".join(
            f"<details><summary>{key} ({len(table):,})</summary>{table._repr_html_()}</details>"
            for key, table in self.items()
            if isinstance(table, Table) and table
        )
        return f'<pre style="white-space: pre-wrap">{html.escape(self._text)}</pre>{tables}'


def _key(attribute: str) -> str:
    return (
        attribute[:-1]
        if attribute.endswith("_") and keyword.iskeyword(attribute[:-1])
        else attribute
    )


@functools.cache
def _field_types(kind: type) -> dict[str, Any]:
    """The declared type of each field, without its `| None`."""

    def required(hint: Any) -> Any:
        choices = typing.get_args(hint)
        return choices[0] if type(None) in choices else hint

    return {_key(name): required(hint) for name, hint in typing.get_type_hints(kind).items()}


def _typed(value: Any, kind: Any) -> Any:
    if value is None:
        return None
    if typing.get_origin(kind) is Table:
        (row,) = typing.get_args(kind)
        return Table(map(row, value), row)
    if typing.get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Record):
        return kind(value)
    return _number(value, kind)


def _number(value: Any, kind: Any) -> Any:
    """JSON has no numbers for NaN and the infinities, and holds them as text."""
    return float(value) if kind is float and value is not None else value
