"""CzEng 2.0: an id, three scores, Czech and English on each line, and a blank line after each document."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from marian_wmt.core.downloads import cache_folder
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.labels import DOCUMENTS, SCORES
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.reader import File, Input
from marian_wmt.corpus.rows import Row, rearranged

Section = Literal["train", "csmono", "enmono"]
SYNTHETIC: dict[Section, str] = {"csmono": "en", "enmono": "cs"}
"""The side that a machine wrote."""


def place(section: Section) -> Path:
    """Where users put a section for all their runs."""
    return cache_folder() / "czeng" / f"czeng20-{section}.gz"


def missing(section: Section) -> UserError:
    return UserError(
        "CzEng 2.0 needs a login, so it cannot be downloaded for you. Register at "
        f"https://ufal.mff.cuni.cz/czeng, get {place(section).name}, and put it or a link to it into "
        f"{place(section).parent} or the --data folder."
    )


class CzEng(Input):
    labels = (DOCUMENTS, SCORES)

    def __init__(self, file: File, languages: Sequence[str], strict: bool) -> None:
        super().__init__([file], languages, strict)
        self.section: Section = next((name for name in SYNTHETIC if name in file.path.name.lower()), "train")
        """As far as the file's name tells."""
        self._wanted = (*map(language_of, languages), *self.labels)
        if not {*map(language_of, languages)} <= {"cs", "en"}:
            raise UserError(f"{file.label} is CzEng, which holds cs and en, not {' and '.join(languages)}.")

    def rows(self) -> Iterator[Row]:
        return rearranged(self._rows(), ("cs", "en", *self.labels), self._wanted)

    def _rows(self) -> Iterator[Row]:
        """A document takes its first line's id. Without blank lines, the ids still part them."""
        document, stem = b"", None
        for number, line in enumerate(self._lines(self.files[0]), 1):
            cells = line.split(b"\t")
            if not line or line.isspace():
                stem = None
            elif len(cells) == 6:
                name, adequacy, czech_score, english_score, czech, english = cells
                if stem != (stem := name.rpartition(b"-s")[0]):
                    document = name
                yield czech, english, document, b"\t".join((adequacy, czech_score, english_score))
            else:
                self._misshapen(cells, 6, number)
                yield b"", b"", document, b""
