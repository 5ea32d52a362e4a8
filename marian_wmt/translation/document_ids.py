"""Find out which document each line of an input belongs to."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.labels import read_documents
from marian_wmt.corpus.sources import Source

_MISSING = object()


def with_ids(source: Source, ids: Path | None) -> Iterator[tuple[str, str]]:
    """Each line with its id: from the user's file, from the source itself, or by blank lines."""
    if ids:
        return _from_file(source, ids)
    if source.documents:
        return zip(source.lines(), source.documents(), strict=True)
    return by_blank_lines(source.lines())


def by_blank_lines(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each line with an id such that a blank line ends a document."""
    return ((line, "text" if line.strip() else "") for line in lines)


def with_given_ids(lines: Iterable[str], ids: Iterable[object]) -> Iterator[tuple[str, object]]:
    """Each line with the id that a caller in Python gave it."""
    for number, (line, document) in enumerate(zip_longest(lines, ids, fillvalue=_MISSING), 1):
        if not isinstance(line, str) or document is _MISSING:
            raise UserError(f"The lines or the document ids end at {number - 1:,}. Give one id a line.")
        yield line, document


def _from_file(source: Source, path: Path) -> Iterator[tuple[str, str]]:
    """Blank lines at the end need no ids, and still come back."""
    ids = read_documents(path)
    for number, line in enumerate(source.lines(), 1):
        if (document := next(ids, None)) is None and line.strip():
            raise UserError(f"{path} has no id for line {number:,} of {source.name}. Give one for each line.")
        yield line, document or ""
    if any(ids):
        raise UserError(f"{path} has more ids than {source.name} has lines. Give one for each line.")
