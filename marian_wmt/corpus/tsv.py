"""Columns with tabs between them. Quotation marks are text, unless a program plainly put them there."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, starmap
from math import inf
from statistics import multimode

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.labels import DOCUMENTS, ORIGINS
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.reader import File, Input
from marian_wmt.corpus.rows import Row, batches, picker
from marian_wmt.corpus.text import split_lines

_QUOTED = re.compile(rb'"((?:[^"]|"")*)"')
_DOUBLED = re.compile(rb'""')  # finds it sooner than `in`
_OPENS = re.compile(rb'"(?:[^"]|"")*')
_BATCH = 128
_CELL_LINES = 20
"""The most lines over which a row's quoted cells are looked for."""


def head_rows(file: File) -> list[list[bytes]]:
    """The cells of the first lines."""
    return [_filled(line.split(b"\t")) for line in islice(split_lines([file.head], file.path), 200)]


def usual_width(file: File) -> int:
    return max(multimode(len(row) for row in head_rows(file) if row), default=0)


class Tsv(Input):
    """`columns` names each column: a language, a label, or anything else for one to pass over.

    Without it a header row does, or else there is a column per language, in the order of the file's name
    (`europarl.en-cs.tsv`) or of `languages`.
    """

    def __init__(self, file: File, languages: Sequence[str], strict: bool, columns: Sequence[str]) -> None:
        super().__init__([file], languages, strict)
        if b"\0\t\0" in file.head:
            raise UserError(f"{file.label}, line 1: this is UTF-16. Save the file as UTF-8.")
        self._width = usual_width(file)
        head = head_rows(file)
        self._all_quoted = len(head) > 1 and all(_QUOTED.fullmatch(cell) for row in head for cell in row)
        number, first = next(
            ((n, row) for n, row in enumerate(head, 1) if row[len(languages) - 1 :]), (0, [])
        )
        header = self._named([cell.decode(errors="replace") for cell in first])
        self._header = number if {*languages} <= {*header} else 0
        self.columns = self._named(columns) or (header if self._header else self._plain_columns())
        self.labels = tuple(label for label in (DOCUMENTS, ORIGINS) if label in self.columns)
        for language in languages:
            if self.columns.count(language) != 1:
                raise UserError(f"{file.label}: exactly one column must be called {language}. Rename them.")

    def rows(self) -> Iterator[Row]:
        places = [self.columns.index(column) for column in (*self.languages, *self.labels)]
        pick, least, needed = picker(places), max(places) + 1, max(places[: len(self.languages)]) + 1
        most = inf if self._width > len(self.columns) else len(self.columns)  # notes may follow the text

        def one_by_one(lines: Iterable[tuple[int, bytes]]) -> Iterator[Row]:
            for number, line in _rejoined(list(lines), len(self.columns)):
                cells = line.split(b"\t")
                if self._all_quoted or b'""' in line:
                    cells = [self._unquoted(cell) for cell in cells]
                if least <= len(cells) <= most:
                    yield pick(cells)
                elif not (filled := _filled(cells)) or (needed <= len(cells) and len(filled) <= most):
                    yield pick(filled + [b""] * least)
                else:
                    yield self._misshapen(cells, len(self.columns), number)

        def together(first: int, batch: list[bytes]) -> Iterator[Row]:
            """Most batches need nothing but splitting."""
            if not self._all_quoted and not _DOUBLED.search(b"\n".join(batch)):
                split = [line.split(b"\t") for line in batch]
                if all(least <= width <= most for width in set(map(len, split))):
                    return map(pick, split)
            return one_by_one(enumerate(batch, first))

        lines = self._lines(self.files[0])
        above = [(number, line) for number, line in enumerate(islice(lines, self._header), 1) if line.strip()]
        below = starmap(together, _numbered_batches(lines, self._header + 1))
        return chain(one_by_one(above[:-1]), chain.from_iterable(below))

    def _unquoted(self, cell: bytes) -> bytes:
        """pandas and spreadsheets wrap a cell that holds quotation marks, and double those."""
        if (match := _QUOTED.fullmatch(cell)) and (self._all_quoted or b'"' in match[1]):
            return match[1].replace(b'""', b'"')
        return cell

    def _named(self, names: Sequence[str]) -> tuple[str, ...]:
        """Spell names as languages and labels are spelt here, and blank the others."""
        from babel import Locale

        meanings = {DOCUMENTS: DOCUMENTS, "docid": DOCUMENTS, ORIGINS: ORIGINS, "origlang": ORIGINS}
        for language, roles in zip(
            self.languages, (("source", "src"), ("target", "tgt", "trg")), strict=False
        ):
            english = Locale("en").languages.get(language_of(language), language).lower()
            meanings |= dict.fromkeys((language_of(language), english), language)
            meanings |= dict.fromkeys(roles if len(self.languages) == 2 else (), language)
        meanings |= {language: language for language in self.languages}
        keys = [name.strip(' "').lower() for name in names]
        return tuple(meanings.get(key) or meanings.get(language_of(key), "") for key in keys)

    def _plain_columns(self) -> tuple[str, ...]:
        file, both = self.files[0], " and ".join(self.languages)
        if 0 < self._width < len(self.languages):
            raise UserError(f"{file.label} has no tabs between {both}. Give TSV, TMX or a file per language.")
        if self._width > len(self.languages):
            raise UserError(
                f"{file.label} has {self._width} columns. Say which hold {both}: with a header row, or in a "
                f"recipe with `columns: [score, {', '.join(self.languages)}]` or the like."
            )
        named = list(pairwise(map(language_of, re.split("[^a-z]+", file.path.name.lower()))))
        is_reversed = tuple(map(language_of, reversed(self.languages))) in named
        return self.languages[::-1] if is_reversed else self.languages


def _ends_in_open_cell(line: bytes) -> bool:
    return bool(_OPENS.fullmatch(line.rpartition(b"\t")[2]))


def _numbered_batches(lines: Iterator[bytes], first: int) -> Iterator[tuple[int, list[bytes]]]:
    """Each with the number of its first line. None is cut where a cell may go on."""
    for batch in batches(lines, _BATCH):
        for _ in range(_CELL_LINES):
            if b"\t" in batch[-1] and not _ends_in_open_cell(batch[-1]):
                break
            batch += islice(lines, 1)
        yield first, batch
        first += len(batch)


def _rejoined(lines: list[tuple[int, bytes]], width: int) -> Iterator[tuple[int, bytes]]:
    """Make a space of each line break in a quoted cell, where the lines are one whole row only together."""
    place = 0
    while place < len(lines):
        (number, line), taken = lines[place], 1
        if width > 1 and _ends_in_open_cell(line):
            line, taken = _whole_row([text for _, text in lines[place : place + _CELL_LINES]], width)
        yield number, line
        place += taken


def _whole_row(lines: list[bytes], width: int) -> tuple[bytes, int]:
    """The row that the first line opens, and how many lines it takes. If there is none, that line alone."""
    cells = lines[0].split(b"\t")
    for count, more in enumerate(lines[1:], 2):
        rest, *others = more.split(b"\t")
        cell = cells[-1] + b" " + rest
        if (closed := _QUOTED.fullmatch(cell)) is None and (others or not _OPENS.fullmatch(cell)):
            break
        # Quotation marks that were there for the break alone go with it.
        cells[-1:] = [closed[1] if closed and b'"' not in closed[1] else cell, *others]
        if not _ends_in_open_cell(cells[-1]):
            return (b"\t".join(cells), count) if len(cells) == width else (lines[0], 1)
    return lines[0], 1


def _filled(cells: list[bytes]) -> list[bytes]:
    """Without the empty cells that spreadsheets leave at the end."""
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)]
