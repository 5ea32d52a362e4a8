"""Find the quantities of a line."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from marian_wmt.numbers.amounts import Amount, fused
from marian_wmt.numbers.context import in_context
from marian_wmt.numbers.language import Language
from marian_wmt.numbers.numerals import DIGITS, MAX_DIGITS, SPACES, Numeral
from marian_wmt.numbers.phrases import NumberWord, UnitWord
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.units import MONEY

_MINUS = ("-", "−", "–", "－")
_YEARS = range(1500, 2101)
_EDGE = ["", "", "", ""]


def parse(line: str, language: Language, expected: Mapping[str, float] | None = None) -> list[Quantity]:
    """`expected` holds the source's numbers by their digits, to tell a broken `33, 000` from two numbers."""
    return in_context(list(_Scanner(line, language, expected or {}).quantities()), language)


class _Scanner:
    """One pass over a line's tokens. Each method takes a token's index, and returns the first one left."""

    def __init__(self, line: str, language: Language, expected: Mapping[str, float]) -> None:
        self.line, self.language, self.expected = line, language, expected
        parts = language.tokens.split(line)
        offsets = list(accumulate(map(len, parts)))
        self.tokens = parts[1::2] + _EDGE  # so that one can look past either end
        self.gaps = parts[::2] + _EDGE
        self.starts, self.ends = offsets[::2], offsets[1::2]

    def quantities(self) -> Iterator[Quantity]:
        openings, free = self.language.openings, 0
        tokens = enumerate(self.tokens[: -len(_EDGE)])
        for at in [at for at, token in tokens if token[:3].lower() in openings or token[0].isdecimal()]:
            if at >= free:
                quantity = Quantity(self.line, self.starts[at], self.starts[at])
                first = self._prefix(quantity, at, free)
                if (after := self._number(quantity, at)) > at:
                    free = self._unit(quantity, after)
                    self._surroundings(quantity, first, at, free)
                    yield quantity

    def _prefix(self, q: Quantity, at: int, free: int) -> int:
        """Read a currency or a sign, and return the quantity's first token."""
        previous = self.tokens[at - 1]
        if at == free:
            return at
        word, length = self.language.currencies.find([*self.tokens[max(free, at - 3) : at][::-1], ""], 0)
        if word and (word.text.isupper() or not word.text.islower() or not self.language.ordinal_dot):
            q.start = self.starts[at - length]
            self._set_unit(q, word, q.start)
            return at - length
        opens = self.gaps[at - 1] or self.tokens[at - 2] in ("", "(") or not self.language.spaced
        signed = previous in _MINUS and not self.gaps[at] and opens and not self.tokens[at - 2].isdecimal()
        if signed or self.language.plays("minus", previous):
            q.start, q.negative = self.starts[at - 1], True
            return at - 1
        return at

    def _number(self, q: Quantity, first: int) -> int:
        amount, at = Amount(), first
        if self.tokens[at][0].isdecimal():
            at = self._digits(q, at)
            q.multiplier_end = q.number_end = q.end = self.ends[at - 1]
            if not q.numeral:
                return at
            amount.add(q.numeral.value)
        while (after := self._term(q, amount, at)) > at:
            at = after
            q.number_end = q.end = self.ends[at - 1]
        if amount:
            q.value = amount.value if q.scale > 1 or not q.numeral else q.numeral.value
            return at
        value, length, adjective = fused(self.language, self.tokens[at].lower())
        if value is None:
            return at
        q.value, q.end = value, self.ends[at]
        q.multiplier_end = q.number_end = q.start + length
        if adjective:
            self._set_unit(q, adjective, q.number_end)
        return at + 1

    def _digits(self, q: Quantity, at: int) -> int:
        text, mark, rest = self.tokens[at : at + 3]
        if mark in (",", ".") and rest and not self.gaps[at + 1] and (value := self.expected.get(text + rest)):
            q.numeral = Numeral(value, proper=False, foreign=value, separated=True)
            return at + 3
        q.numeral = self.language.notation.read(text)
        if not q.numeral or (q.numeral.separated and any(space in text for space in SPACES)):
            q.readings = tuple(float(part[:MAX_DIGITS]) for part in DIGITS.findall(text)[:8])
        if not q.numeral:
            q.label, q.value = True, q.readings[0]
        return at + 1

    def _term(self, q: Quantity, amount: Amount, at: int) -> int:
        """Take one more word or numeral into the amount, if it belongs there."""
        find, start = self.language.numbers.find, at
        word, after = find(self.tokens, at)
        if not word and amount and (self._hyphen(at) or self._and(at, amount)):
            at += 1
            word, after = find(self.tokens, at)
        if word and word.scale:
            if self._and(start, amount) or word.value == amount.scale:
                return start
            return self._scale(q, amount, word, at, after) or start
        if word:
            value = word.value
        elif amount.scale > 1 and at == start and (numeral := self._numeral(at)):
            value, after = numeral.value, at + 1
        else:
            return start
        if amount and not self._continues(q, amount, value, word, at, after):
            return start
        amount.add(value)
        q.numeral, q.scale, q.scale_word, q.multiplier_end = None, 1, None, self.ends[after - 1]
        return after

    def _continues(
        self, q: Quantity, amount: Amount, value: float, word: NumberWord | None, at: int, after: int
    ) -> bool:
        following, _ = self.language.numbers.find(self.tokens, after)
        next_scale = following.value if following and following.scale else 1
        if next_scale == amount.scale > 1:  # between one million and two million
            return False
        if word:
            return 0 < value < (1 if q.numeral and q.scale == 1 else amount.room)
        if self.language.spaced:
            return 1 < next_scale < amount.scale
        return not self.gaps[at] and value < amount.scale

    def _scale(self, q: Quantity, amount: Amount, word: NumberWord, at: int, after: int) -> int | None:
        if word.symbol:
            if not q.numeral or q.scale > 1:
                return None
            unit, unit_end = self.language.units.find(self.tokens, at)
            priced = q.units or self.language.units.find(self.tokens, after)[0]
            if word.text.endswith(".") and not priced and not self.tokens[after][:1].islower():
                after -= 1  # the full stop is the sentence's
            if unit and unit_end >= after and not (q.units or (priced and unit_end == after)):
                q.readings += (amount.value * word.value,)  # 5m: metres or millions
                return None
            if len(word.text) == 1 and not priced and (self.gaps[at] or word.text != "k"):
                return None
        if not amount:
            q.multiplier_end = q.number_start
            q.unsure = word.text not in word.forms[:2] if word.forms else False
        amount.multiply(word.value)
        q.scale *= word.value
        q.scale_word = word
        return after

    def _unit(self, q: Quantity, at: int) -> int:
        if q.label or q.end > q.number_end:
            return at
        if self.tokens[at : at + 2] in ([",", "-"], [",", "–"]):  # 250,- Kč
            at += 2 * bool(self.language.units.find(self.tokens, at + 2)[0])
        start = at + self._hyphen(at)
        word, after = self.language.units.find(self.tokens, start)
        if not word and self.language.adjectives and (not self.gaps[at] or q.scale > 1 or not q.numeral):
            value, _, word = fused(self.language, self.tokens[start].lower())
            word, after = word if value is None else None, start + 1
        if not word or (q.units and word.doubtful):
            return at
        if q.units:  # $5 dollars, or £10m where m is no scale
            q.unsure = True
            return at
        if word.text.endswith(".") and not self.tokens[after][:1].islower():
            after -= 1
        if word.symbol and word.units[0].dimension == MONEY and self._opens_next(start, after):
            return at
        q.end = self.ends[after - 1]
        self._set_unit(q, word, self.starts[start])
        return after

    def _opens_next(self, at: int, after: int) -> bool:
        """In `in 2019 $5 million`, the currency is the second number's."""
        closer = not self.gaps[after] or (bool(self.language.prefixes) and bool(self.gaps[at]))
        return closer and self.tokens[after][:1].isdecimal()

    def _surroundings(self, q: Quantity, first: int, at: int, after: int) -> None:
        """Tell from its neighbours whether it is a quantity at all, and whether it was read whole."""
        language, previous, following = self.language, self.tokens[first - 1], self.tokens[after]
        q.before = previous.lower()
        bare = (not q.unit_word or q.unit_word.doubtful) and q.scale == 1
        if self.tokens[at][0].isdecimal():
            hyphened = self._hyphen(first - 1) and self.tokens[first - 2].isalpha()
            glued = not self.gaps[first] and previous.isalpha() and (language.spaced or previous.isascii())
            q.label |= (glued and previous != "x") or (hyphened and bare and language.spaced)
            if bare and q.numeral and (q.unit_word or q.end == q.number_end):
                q.label |= self._names_something(q, q.numeral, first, after)
        elif q.multiplier_end == q.number_start:
            q.unsure |= language.plays("vague", previous) or (bare and not language.spaced)
        if not language.spaced:
            q.unsure |= language.plays("vague", following) or language.plays("vague", previous)
        if q.end == q.number_end and q.scale == 1 and following[:3].lower() in language.scale_openings:
            q.unsure = True  # a misspelt or foreign scale
        if (
            q.unit_word
            and not q.prefixed
            and (following in ("²", "³") or language.numbers.find(self.tokens, after)[0])
        ):
            q.unsure = True  # two miles and a half

    def _names_something(self, q: Quantity, numeral: Numeral, first: int, after: int) -> bool:
        """Whether a numeral without scale or unit is a year, an ordinal, a time or a version."""
        previous, following = self.tokens[first - 1], self.tokens[after]
        text = self.line[q.number_start : q.number_end]
        if self.language.plays("label", self.tokens[first - 2] if previous == "." else previous):
            return True
        if not self.gaps[after] and following.isalpha() and self.language.spaced and following != "x":
            return True
        if not numeral.separated:
            ordinal = following == "." and not self.tokens[after + 1][:1].isupper() and self.tokens[after + 1]
            return q.value in _YEARS or text[0] == "0" or bool(ordinal and self.language.ordinal_dot)
        named = first > 1 and previous != previous.lower()
        clock = numeral.decimals == 2 and q.value < 24.6 and text[-3] == "." and text[-2] < "6"
        if "." in text and numeral.decimals in (1, 2) and (named or clock):
            q.readings += tuple(map(float, DIGITS.findall(text)))
            return True
        return False

    def _numeral(self, at: int) -> Numeral | None:
        return self.language.notation.read(self.tokens[at]) if self.tokens[at][:1].isdecimal() else None

    def _hyphen(self, at: int) -> bool:
        return self.tokens[at] == "-" and not self.gaps[at] and not self.gaps[at + 1]

    def _and(self, at: int, amount: Amount) -> bool:
        return 1 < amount.scale <= 1e3 and self.language.plays("and", self.tokens[at])

    @staticmethod
    def _set_unit(q: Quantity, word: UnitWord, start: int) -> None:
        q.units = q.meant = word.units
        q.unit_word, q.unit_start = word if word.units else None, start
