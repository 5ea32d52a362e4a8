"""Columns of text, by line or by document and segment id, and how to bring them into one order."""

from collections.abc import Sequence
from dataclasses import dataclass

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.markup import Markup, Place, Role
from marian_wmt.corpus.text import aligned

_NOUNS = {"src": "source", "ref": "reference", "hyp": "system output"}


@dataclass(frozen=True)
class Column:
    """One text of a file. `author` is the system or translator, where the file names one."""

    file: str
    text: list[str] | dict[Place, str]
    author: str = ""

    def __str__(self) -> str:
        return f"{self.author} in {self.file}" if self.author else self.file


def columns_of(file: Markup | Column, role: Role, language: str) -> list[Column]:
    """Take from a file the texts that play `role` in `language`."""
    if isinstance(file, Column):
        return [file]
    sides = file.sides(role)
    if role == "hyp" and not sides and not file.sides("src"):
        sides = file.sides("ref")  # a human translation, scored as a system
    if not sides:
        raise UserError(f"{file.label} holds no {_NOUNS[role]}. Check which file is given for what.")
    exact = [side for side in sides if side.language.lower().replace("-", "_") == language.lower()]
    fitting = exact or [side for side in sides if language_of(side.language) in ("", language_of(language))]
    if not fitting:
        found = ", ".join(sorted({side.language for side in sides}))
        raise UserError(f"{file.label} has its {_NOUNS[role]} in {found}, not in {language}. Check --pair.")
    return [Column(file.label, side.segments, side.name) for side in fitting]


def infer_pair(markups: Sequence[Markup]) -> tuple[str, str]:
    """Find the language pair, if the files leave no doubt about it."""
    sources = {language for markup in markups for language in markup.languages("src")}
    targets = {language for markup in markups for language in markup.languages("ref", "hyp")}
    if len(sources) != 1 or len(targets) != 1:
        raise UserError(
            "Give the languages with --pair, as in --pair en-cs: the target decides the tokeniser."
        )
    return sources.pop(), targets.pop()


@dataclass(frozen=True)
class Layout:
    """The segments of a test set in XML or SGM: all of them, and those that are scored."""

    file: str
    places: list[Place]
    scored: list[Place]
    origins: list[str]  # of the scored

    @classmethod
    def find(
        cls, sources: list[Column], references: list[Column], systems: list[Column], markups: list[Markup]
    ) -> "Layout | None":
        """Follow the source's order. Test suites and segments without any reference are not scored."""
        guide = next((c for c in sources + references + systems if isinstance(c.text, dict)), None)
        if guide is None or not isinstance(guide.text, dict):
            return None
        translated = {place: c for c in references if isinstance(c.text, dict) for place in c.text}
        places = guide.text if guide in sources else {**guide.text, **translated}
        suites = {document for markup in markups for document in markup.suites}
        for place, reference in translated.items():
            if place not in places and place.document not in suites:
                raise UserError(
                    f"{reference} has {place}, which the source in {guide.file} lacks. "
                    "Check that both belong to one test set."
                )
        scored = [p for p in places if p.document not in suites and (not translated or p in translated)]
        origins = {doc: code for markup in reversed(markups) for doc, code in markup.origins.items() if code}
        return cls(guide.file, list(places), scored, [origins.get(place.document, "") for place in scored])

    def arrange(self, column: Column) -> list[str | None]:
        """Give a column's text for each scored segment. Plain text may cover those, or all segments."""
        text = column.text
        if isinstance(text, list):
            filled = next((i + 1 for i in reversed(range(len(text))) if text[i].strip()), 0)
            fits = [places for places in (self.places, self.scored) if filled <= len(places) <= len(text)]
            if not fits:
                every = f" ({len(self.places):,} with those not scored)" * (self.places != self.scored)
                raise UserError(
                    f"Unequal numbers of lines: {column} has {len(text):,}, {self.file} has "
                    f"{len(self.scored):,} segments{every}. Line N must be the same segment in each."
                )
            text = dict(zip(fits[0], text, strict=False))
        elif surplus := text.keys() - self.places:  # whole documents may be test suites, but parts may not
            documents = {place.document for place in self.scored}
            for place in (place for place in text if place in surplus and place.document in documents):
                raise UserError(
                    f"{column} has {place}, which {self.file} lacks. Check that both belong to one test set."
                )
        return [text.get(place) for place in self.scored]


def line_up(columns: Sequence[Column], layout: Layout | None) -> list[list[str | None]]:
    """Make equally long lists of the columns, with None where XML or SGM lacks a segment."""
    if layout:
        return [layout.arrange(column) for column in columns]
    texts = [column.text for column in columns if isinstance(column.text, list)]
    rows = list(aligned(texts, [str(column) for column in columns]))
    while rows and not "".join(rows[-1]).strip():
        rows.pop()
    return [[*text[: len(rows)]] for text in texts]
