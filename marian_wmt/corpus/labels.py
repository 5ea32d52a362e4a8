"""Columns that travel with the text, and the files in which users give them."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.text import label, read_lines

DOCUMENTS = "documents"
"""A label: consecutive lines with one id are a document, and a line without an id stands alone."""
ORIGINS = "origins"
"""A label: the language in which a line was first written."""
SCORES = "scores"
"""A label: CzEng's adequacy, Czech and English scores, with tabs between them."""

_CODE = re.compile(r"|unknown|[a-z]{2,3}([-_][a-z0-9]+)*", re.IGNORECASE)
_HEAD = 10_000


def read_origins(path: Path, languages: Sequence[str]) -> Iterator[str]:
    """Take the column that names `languages` most often: document ids may stand beside it."""
    known = set(map(language_of, languages))
    codes = _best_column(path, "\t;, ", lambda cells: sum(language_of(cell) in known for cell in cells))
    found = False
    for number, code in enumerate(codes, 1):
        if not _CODE.fullmatch(code):
            raise _no_code(path, number, code)
        found = found or bool(code)
        yield code
    if not found:
        raise _no_code(path, 1, "")


def read_documents(path: Path) -> Iterator[str]:
    """Take the column that cuts the text finest, but none that numbers the segments."""

    def documents(cells: Sequence[str]) -> int:
        repeats = [cell for cell, following in pairwise(cells) if cell == following]
        return len(cells) - len(repeats) if {*repeats} - {"0", "1"} else 0  # a count may start over at once

    return _best_column(path, "\t", documents)


def origin(code: str, languages: Sequence[str]) -> bytes:
    """The label for a line first written in `code`, spelt as in `languages` if it is one of them."""
    usual = language_of(code)
    return next((language for language in languages if language_of(language) == usual), usual).encode()


def _best_column(path: Path, marks: str, merit: Callable[[Sequence[str]], int]) -> Iterator[str]:
    """Judge the columns by the first lines, and stream the best. The last one wins a tie."""
    lines = read_lines(path)
    head = list(islice(lines, _HEAD))
    mark = next((mark for mark in marks if any(mark in line for line in head)), "\t")

    def cells(line: str) -> list[str]:
        return [cell.strip(' "') for cell in line.split(None if mark == " " else mark, 20)]

    columns = list(zip_longest(*filter(any, map(cells, head)), fillvalue=""))
    filled = [place for place in reversed(range(len(columns))) if any(columns[place])]
    best = max(filled, key=lambda place: merit(columns[place]), default=0)
    return ("".join(cells(line)[best : best + 1]) for line in chain(head, lines))


def _no_code(path: Path, number: int, code: str) -> UserError:
    return UserError(
        f"{label(path)}, line {number}: {code[:40]!r} is not a language code. Give on each line the "
        "language in which its segment was first written, such as cs, and use no header row."
    )
