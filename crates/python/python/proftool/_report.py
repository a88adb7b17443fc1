"""One offline HTML page about a run."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING

from . import _native
from ._call import Path, Paths, Scope, Texts, arguments, listed, warn

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Report:
    """A page. A notebook shows it in a frame."""

    def __init__(self, page: _native.Page) -> None:
        self._page = page

    @property
    def html(self) -> str:
        return self._page.html()

    def save(self, path: Path) -> None:
        """Writes the page. It replaces an earlier page, and no other file."""
        self._page.save(path)

    def _repr_html_(self) -> str:
        look = 'title="proftool report" style="width: 100%; height: 80vh; border: 0"'
        return f'<iframe {look} sandbox="allow-scripts" srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    paths: Paths,
    *,
    base: Path | None = None,
    scaling: Paths = (),
    weak: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    dtype: Texts | None = None,
    **scope: Unpack[Scope],
) -> Report:
    """Shows a trace or a tensor dump, and compares it with an earlier or good run."""
    own = {"scaling": listed(scaling), "weak": weak, "rtol": rtol, "atol": atol, "dtype": dtype}
    with arguments(scope, Scope) as checked:
        page = _native.Page(listed(paths), base, checked | own)
    warn(page.warnings(), depth=1)
    return Report(page)
