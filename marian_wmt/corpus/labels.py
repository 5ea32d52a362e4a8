"""Labels, the columns that travel with the text: documents, origins and scores, and how users give them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.formats.detection import InputFile
from marian_wmt.corpus.languages import is_code, language_of, same_language
from marian_wmt.corpus.text import decoded, label

DOCUMENTS = "documents"
"""The label of document ids. Consecutive lines with one id are a document, and others stand alone."""
ORIGINS = "origins"
"""The label of the language in which a line was first written."""
SCORES = "scores"
"""The label of CzEng's adequacy, Czech and English scores, with tabs between them."""

_JUDGED_LINES = 10_000
_MISSING = object()


def read_origins(path: Path, languages: Sequence[str]) -> Iterator[str]:
    """Read each line's original language, from the column that names `languages` most often."""
    is_known = cache(lambda cell: matching_language(cell, languages) is not None)
    codes = _best_column(path, "\t;, ", lambda cells: sum(map(is_known, cells)))
    found = False
    for number, code in enumerate(codes, 1):
        if code.lower() not in ("", "unknown") and not is_code(code):
            raise _no_code(path, number, code)
        found = found or bool(code)
        yield code
    if not found:
        raise _no_code(path, 1, "")


def origin_label(code: str, languages: Sequence[str]) -> bytes:
    """Make the label of a line first written in `code`, spelt as in `languages` if it is one of them."""
    return (matching_language(code, languages) or language_of(code)).encode()


def matching_language(code: str, languages: Sequence[str]) -> str | None:
    """Find the one of `languages` that `code` names. `no` names `nb` or `nn`, unless `no` is among them."""
    matches = [language for language in languages if same_language(language, code)]
    return max(matches, key=lambda language: language_of(language) == language_of(code), default=None)


def read_documents(path: Path) -> Iterator[str]:
    """Read each line's document id, from the column that cuts the text finest without numbering its lines."""

    def documents(cells: Sequence[str]) -> int:
        repeats = [cell for cell, following in pairwise(cells) if cell == following]
        return len(cells) - len(repeats) if {*repeats} - {"0", "1"} else 0  # a count may start over at once

    return _best_column(path, "\t", documents)


def by_blank_lines(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pair each line with a document id, such that a blank line ends a document."""
    return ((line, "text" if line.strip() else "") for line in lines)


def with_given_ids(lines: Iterable[str], ids: Iterable[object]) -> Iterator[tuple[str, object]]:
    """Pair each line with the document id that a caller in Python gave it."""
    for number, (line, document) in enumerate(zip_longest(lines, ids, fillvalue=_MISSING), 1):
        if not isinstance(line, str) or document is _MISSING:
            raise UserError(f"The lines or the document ids end at {number - 1:,}. Give one id a line.")
        yield line, document


def _best_column(path: Path, delimiters: str, merit: Callable[[Sequence[str]], int]) -> Iterator[str]:
    """Judge the columns by the first lines, and stream the best. The last one wins a tie."""
    file = InputFile(path)
    if file.format not in ("text", "tsv", "csv"):
        raise file.wrong_format("a list with one entry for each line")
    lines = decoded(file.lines(), path)
    head = list(islice(lines, _JUDGED_LINES))
    delimiter = next((mark for mark in delimiters if any(mark in line for line in head)), "\t")

    def cells(line: str) -> list[str]:
        return [cell.strip(' "') for cell in line.split(None if delimiter == " " else delimiter, 20)]

    columns = list(zip_longest(*filter(any, map(cells, head)), fillvalue=""))
    filled = [place for place in reversed(range(len(columns))) if any(columns[place])]
    best = max(filled, key=lambda place: merit(columns[place]), default=0)
    return ("".join(cells(line)[best : best + 1]) for line in chain(head, lines))


def _no_code(path: Path, number: int, code: str) -> UserError:
    return UserError(
        f"{label(path)}, line {number}: {code[:40]!r} is not a language code. Give on each line the "
        "language in which its segment was first written, such as cs, and use no header row."
    )
