"""A language's notation, number words and unit words, as its file in data/ gives them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.numbers.numerals import Notation
from marian_wmt.numbers.phrases import NumberWord, Phrases, UnitWord
from marian_wmt.numbers.units import DATA, MONEY, all_units, read_data

_LETTERS = "a-zA-Z²³ºÀ-ÖØ-öø-\u052f\u1e00-\u1eff"
"""Latin, Greek and Cyrillic. A list is matched twice as fast as a Unicode category."""
_INFLECTED = re.compile(r"\+(\w+)")


class Language:
    """Use `language(code)`, which reads each file once."""

    def __init__(self, code: str) -> None:
        self.code = code
        self._data = data = read_data(code)
        self.notation = Notation(data["decimal"], data["groups"])
        self.spaced: bool = data.get("spaced", True)
        self.ordinal_dot: bool = data.get("ordinal_dot", False)
        self.adjective_joiner: str = data.get("adjective_joiner", "")
        self.prefixes = _entries(data.get("prefixes", ""))
        self.assumed = [all_units()[name] for name in _entries(data.get("assumed", ""))]
        self.home = next((unit for unit in self.assumed if unit.dimension == MONEY), None)
        self.agreement: dict[str, list[int]] = data.get("agreement", {})
        self.cases = {
            word: int(case)
            for case, words in data.get("prepositions", {}).items()
            for word in _entries(words)
        }
        self.roles = {word: set[str]() for words in data["words"].values() for word in _entries(words)}
        for role, words in data["words"].items():
            for word in _entries(words):
                self.roles[word].add(role)
        self.has_articles = "article" in data["words"]
        self.number_words = list(self._number_words())
        self.unit_words = list(self._unit_words())
        self.adjectives = {word.text: word for word in self.unit_words if word.adjective}
        self._index()

    def plays(self, role: str, token: str) -> bool:
        """Whether `token` is listed under `role` in [words]."""
        return role in self.roles.get(token.lower(), ())

    def cued(self, topic: str, text: str) -> bool:
        """Whether a word of `text` starts as one of those under `topic` in [cues]."""
        return topic in self._cues and bool(self._cues[topic].search(text))

    def _index(self) -> None:
        nouns = [word for word in self.unit_words if not word.adjective]
        if self.spaced:
            self.tokens = re.compile(rf"([{_LETTERS}]+|{self.notation.pattern}|\S)")
        else:
            known = [*(word.text for word in (*self.number_words, *nouns)), *self.roles]
            known = [text for text in known if not text.isascii()]
            self.tokens = re.compile(rf"({self.notation.pattern}|[A-Za-z]+|{any_of(known)}|\S)")
        self.numbers, self.units, self.currencies = (
            Phrases[NumberWord](),
            Phrases[UnitWord](),
            Phrases[UnitWord](),
        )
        for number in self.number_words:
            self.numbers.add(self.tokens.findall(number.text), number)
        for word in nouns:
            self.units.add(self.tokens.findall(word.text), word)
            if word.symbol and word.units[0].dimension == MONEY and not word.doubtful:
                self.currencies.add(self.tokens.findall(word.text)[::-1], word)
        self.openings = self.numbers.openings()
        self.lead_ins = self.currencies.openings() | {
            word for word in self.roles if self.plays("minus", word)
        }
        self.scale_openings = {
            word.text[:3] for word in self.number_words if word.value in (1e3, 1e6, 1e9, 1e12)
        }
        edge = r"\b" if self.spaced else ""
        cues = self._data.get("cues", {}).items()
        self._cues = {
            topic: re.compile(f"(?i){edge}(?:{'|'.join(_entries(stems))})") for topic, stems in cues
        }

    def _number_words(self) -> Iterator[NumberWord]:
        for table in ("numbers", "scales", "scale_symbols"):
            kind = {"scale": table != "numbers", "symbol": table == "scale_symbols"}
            for value, entries in self._data.get(table, {}).items():
                for text, forms in self._spellings(entries):
                    yield NumberWord(text=text, forms=forms, value=float(value), **kind)

    def _unit_words(self) -> Iterator[UnitWord]:
        """In the order of preference for writing."""
        tables: list[tuple[dict[str, str], dict[str, Any]]] = [
            (self._data["units"], {}),
            (read_data("units")["symbols"], {"symbol": True}),
            (self._data.get("symbols", {}), {"symbol": True}),
            (self._data.get("adjectives", {}), {"adjective": True}),
        ]
        for table, kind in tables:
            for names, entries in table.items():
                units = tuple(all_units()[name] for name in names.split())
                for text, forms in self._spellings(entries):
                    doubtful = "doubtful" in self.roles.get(text, ())
                    yield UnitWord(text=text, forms=forms, units=units, doubtful=doubtful, **kind)

    def _spellings(self, entries: str) -> Iterator[tuple[str, tuple[str, ...]]]:
        """Expand each `stem+declension`, and give each form with its paradigm."""
        for entry in _entries(entries):
            parts = _INFLECTED.split(entry)
            if len(parts) == 1:
                yield entry, ()
                continue
            template = "{}".join(parts[::2])
            endings = zip(*(self._data["declensions"][name] for name in parts[1::2]), strict=True)
            forms = tuple(template.format(*each) for each in endings)
            yield from ((form, forms) for form in dict.fromkeys(forms))


def _entries(text: str) -> list[str]:
    return text.split(", ") if text else []


def any_of(texts: Iterable[str], *patterns: str) -> str:
    """A pattern that prefers the longest of `texts`."""
    return "|".join([*patterns, *map(re.escape, sorted(set(texts), key=lambda text: (-len(text), text)))])


def known_languages() -> list[str]:
    return sorted(path.stem for path in DATA.glob("*.toml") if path.stem != "units")


@cache
def language(code: str) -> Language | None:
    """None for a language without a file."""
    return Language(language_of(code)) if language_of(code) in known_languages() else None


def has_rules(pair: tuple[str, str]) -> bool:
    """Whether numbers can be read in the source language and written in the target."""
    source, target = map(language_of, pair)
    return source in known_languages() and _writable(target)


def check_pair(pair: tuple[str, str]) -> None:
    if not has_rules(pair):
        sources, targets = ", ".join(known_languages()), ", ".join(filter(_writable, known_languages()))
        raise UserError(
            f"There are no number rules for {'-'.join(pair)}. The source can be {sources}, and the target "
            f"{targets}. docs/numbers.md says how to add a language."
        )


def _writable(code: str) -> bool:
    return code in known_languages() and "agreement" in read_data(code)
