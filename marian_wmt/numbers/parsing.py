"""Find the quantities of a line."""

from collections.abc import Iterator, Mapping

from marian_wmt.numbers.amounts import Amount, fused
from marian_wmt.numbers.context import in_context
from marian_wmt.numbers.language import Language
from marian_wmt.numbers.numerals import DIGITS, MAX_DIGITS, Numeral
from marian_wmt.numbers.phrases import NumberWord, UnitWord
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.surroundings import mark
from marian_wmt.numbers.tokens import Tokens
from marian_wmt.numbers.units import MONEY

_MINUS = ("-", "−", "–", "－")


def parse(line: str, language: Language, expected: Mapping[str, float] | None = None) -> list[Quantity]:
    """`expected` holds the source's numbers by their digits, to tell a broken `33, 000` from two numbers."""
    return in_context(list(_Scanner(line, language).quantities(expected or {})), language)


class _Scanner(Tokens):
    """Each method takes a token's index, reads into the quantity, and returns the first token left."""

    def quantities(self, expected: Mapping[str, float]) -> Iterator[Quantity]:
        free = 0
        for at in self.openings():
            if at >= free:
                quantity = Quantity(self.line, self.starts[at], self.starts[at])
                first = self._prefix(quantity, at, free) if at > free else at
                if (after := self._number(quantity, at, expected)) > at:
                    free = self._unit(quantity, after)
                    mark(quantity, self, first, free)
                    yield quantity

    def _prefix(self, q: Quantity, at: int, free: int) -> int:
        """Read a currency or a sign, and return the quantity's first token instead."""
        language, texts = self.language, self.texts
        if texts[at - 1].lower() not in language.lead_ins and texts[at - 1] not in _MINUS:
            return at
        word, length = language.currencies.find([*texts[max(free, at - 3) : at][::-1], ""], 0)
        if word:
            q.start = self.starts[at - length]
            q.measure_in(word, q.start)
            return at - length
        opens = self.gaps[at - 1] or texts[at - 2] in ("", "(") or not language.spaced
        signed = texts[at - 1] in _MINUS and not self.gaps[at] and opens and not texts[at - 2].isdecimal()
        if signed or language.plays("minus", texts[at - 1]):
            q.start, q.negative = self.starts[at - 1], True
            return at - 1
        return at

    def _number(self, q: Quantity, at: int, expected: Mapping[str, float]) -> int:
        amount = Amount()
        if self.texts[at][0].isdecimal():
            at = self._digits(q, at, expected)
            q.multiplier_end = q.number_end = q.end = self.ends[at - 1]
            if not q.numeral:
                return at
            q.value = q.numeral.value
            if self.texts[at].lower() not in self.language.openings and self.texts[at] != "-":
                return at
            amount.add(q.value)
        while (after := self._term(q, amount, at)) > at:
            at = after
            q.number_end = q.end = self.ends[at - 1]
        if amount:
            q.value = amount.value
            return at
        value, length, adjective = fused(self.language, self.texts[at].lower())
        if value is None:
            return at
        q.value, q.end = value, self.ends[at]
        q.multiplier_end = q.number_end = q.number_start + length
        if adjective:
            q.measure_in(adjective, q.number_end)
        return at + 1

    def _digits(self, q: Quantity, at: int, expected: Mapping[str, float]) -> int:
        text, comma, rest = self.texts[at : at + 3]
        if comma in (",", ".") and rest and not self.gaps[at + 1] and (value := expected.get(text + rest)):
            q.numeral = Numeral(value, proper=False, foreign=value, separated=True)
            return at + 3
        q.numeral = self.language.notation.read(text)
        if not q.numeral or len(text.split()) > 1:  # `do 25 100 lidí` may be two numbers
            q.readings = tuple(float(part[:MAX_DIGITS]) for part in DIGITS.findall(text)[:8])
        if not q.numeral:
            q.label, q.value = True, q.readings[0]
        return at + 1

    def _term(self, q: Quantity, amount: Amount, start: int) -> int:
        """Take one more word or numeral into the amount, if it belongs there."""
        at, find = start, self.language.numbers.find
        word, after = find(self.texts, at)
        linked = 1 < amount.scale <= 1e3 and self.language.plays("and", self.texts[at])
        if not word and amount and (linked or self.is_hyphen(at)):
            at += 1
            word, after = find(self.texts, at)
        if word and word.scale:
            return (
                start
                if linked or word.value == amount.scale
                else self._scale(q, amount, word, at, after) or start
            )
        if word:
            value = word.value
        elif amount.scale > 1 and at == start and (numeral := self._numeral(at)):
            value, after = numeral.value, at + 1
        else:
            return start
        if amount and not self._continues(q, amount, value, at, after):
            return start
        amount.add(value)
        q.numeral, q.scale, q.scale_word, q.multiplier_end = None, 1, None, self.ends[after - 1]
        return after

    def _continues(self, q: Quantity, amount: Amount, value: float, at: int, after: int) -> bool:
        following, _ = self.language.numbers.find(self.texts, after)
        next_scale = following.value if following and following.scale else 1
        if next_scale == amount.scale > 1:  # between two hundred and three hundred
            return False
        if not self.texts[at][0].isdecimal():
            return 0 < value < (1 if q.numeral and q.scale == 1 else amount.room)
        return 1 < next_scale < amount.scale if self.language.spaced else value < amount.scale

    def _scale(self, q: Quantity, amount: Amount, word: NumberWord, at: int, after: int) -> int | None:
        if word.symbol:
            if not q.numeral or q.scale > 1:
                return None
            unit, unit_end = self.language.units.find(self.texts, at)
            following, _ = self.language.units.find(self.texts, after)
            priced = q.units or (following and not following.doubtful)
            after -= not priced and self._ends_sentence(word.text, after)
            if unit and unit_end >= after and not (q.units or (priced and unit_end == after)):
                q.readings += (amount.value * word.value,)  # 5m: metres or millions
                return None
            if len(word.text) == 1 and not priced and (self.gaps[at] or word.text != "k"):
                return None
        if not amount:
            q.multiplier_end = q.number_start
        if word.value < amount.scale and q.scale > 1:  # a new term, as in 1万千
            q.numeral, q.scale, q.multiplier_end = None, 1, self.ends[at - 1]
        amount.multiply(word.value)
        q.scale *= word.value
        q.scale_word = word
        return after

    def _unit(self, q: Quantity, at: int) -> int:
        if q.label or q.end > q.number_end:
            return at
        start = at + (
            2 if self.texts[at : at + 2] in ([",", "-"], [",", "–"]) else self.is_hyphen(at)
        )  # 250,- Kč
        word, after = self.language.units.find(self.texts, start)
        if not word and self.language.adjectives:
            value, _, adjective = fused(self.language, self.texts[start].lower())
            word, after = adjective if value is None else None, start + 1
        if not word or not word.units or self._is_next_prefix(word, start, after):
            return at
        if q.units:  # $5 dollars
            q.unsure = not word.doubtful and word.units[0].dimension == MONEY
            return at
        after -= self._ends_sentence(word.text, after)
        q.end = self.ends[after - 1]
        q.measure_in(word, self.starts[start])
        return after

    def _is_next_prefix(self, word: UnitWord, at: int, after: int) -> bool:
        """In `in 2019 $5 million`, the currency is the second number's."""
        closer = not self.gaps[after] or bool(self.language.prefixes and self.gaps[at])
        return (
            word.symbol and word.units[0].dimension == MONEY and closer and self.texts[after][:1].isdecimal()
        )

    def _ends_sentence(self, abbreviation: str, after: int) -> bool:
        return abbreviation.endswith(".") and (not self.texts[after] or self.texts[after][0].isupper())

    def _numeral(self, at: int) -> Numeral | None:
        return self.language.notation.read(self.texts[at]) if self.texts[at][:1].isdecimal() else None
