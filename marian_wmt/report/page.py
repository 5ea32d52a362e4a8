"""One HTML file that opens offline, and the pieces to build it from.

Every function here escapes what it is given, unless that is already `Html`.
"""

import html
from collections.abc import Collection, Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from marian_wmt.core.files import replacing

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Html(str):
    """Markup that is safe as it is. Never wrap a user's text in it."""


def join(*parts: object) -> Html:
    """Put the parts one after another."""
    return Html("".join(part if isinstance(part, Html) else html.escape(str(part)) for part in parts))


def element(tag: str, *content: object, **attributes: object) -> Html:
    """Make an element. Write `class_` for `class`; an attribute that is None is left out."""
    given = {key.rstrip("_").replace("_", "-"): str(v) for key, v in attributes.items() if v is not None}
    written = "".join(f' {key}="{html.escape(value)}"' for key, value in given.items())
    return Html(f"<{tag}{written}>{join(*content)}</{tag}>")


def note(*content: object) -> Html:
    """A paragraph of small print."""
    return element("p", *content, class_="note")


def warning(*content: object) -> Html:
    """A paragraph that stands out."""
    return element("p", *content, class_="warning")


def details(summary: object, *content: object, opened: bool = False) -> Html:
    """Content that the reader can fold away."""
    return element("details", element("summary", summary), *content, open="" if opened else None)


def table(header: Sequence[object], rows: Iterable[Sequence[object]], numeric: Collection[int] = ()) -> Html:
    """A table, with the `numeric` columns aligned to the right."""

    def row(tag: str, cells: Sequence[object]) -> Html:
        kinds = ("number" if column in numeric else None for column in range(len(cells)))
        return element("tr", *(element(tag, cell, class_=k) for cell, k in zip(cells, kinds, strict=True)))

    head, body = element("thead", row("th", header)), element("tbody", *(row("td", cells) for cells in rows))
    return element("div", element("table", head, body), class_="scroll")


def section(title: object, *content: object) -> Html:
    """A part of the page under its heading."""
    return join(element("section", element("h2", title), *content), "\n")


def page(title: str, *content: object) -> Html:
    """The whole document. It runs no script and loads nothing."""
    style = Html(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    return join(
        Html('<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        element("title", title),
        element("style", style),
        Html("</head>\n"),
        element("body", element("h1", title), *content),
        Html("</html>\n"),
    )


def write_page(path: Path, document: Html) -> None:
    """Save a page, whole or not at all."""
    with replacing(path) as partial:
        partial.write_text(document, encoding="utf-8", errors="replace")
