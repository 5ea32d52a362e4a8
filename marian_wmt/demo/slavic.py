"""What Czech and Polish share: roles are marked by case, so phrases move freely and subjects drop."""

import re
from typing import ClassVar

from marian_wmt.demo.meaning import Amount, Clause, Noun
from marian_wmt.demo.tables import table

GENDERS = "mifn"  # masculine animate, masculine inanimate, feminine and neuter


def nouns(columns: str, text: str) -> dict[str, dict[str, str]]:
    return {word: dict(zip(columns.split(), row, strict=True)) for word, row in table(text).items()}


class Slavic:
    """A grammar, to which a language adds its words."""

    nouns: ClassVar[dict[str, dict[str, str]]]
    adjectives: ClassVar[dict[str, str]]
    hard: ClassVar[dict[str, list[str]]]
    """The endings of adjectives in -y, by case and in the order of GENDERS. So are `soft` and `pronouns`."""
    soft: ClassVar[dict[str, list[str]]]
    pronouns: ClassVar[dict[str, list[str]]]
    verbs: ClassVar[dict[str, list[str]]]
    """The present, and the masculine past, to which the other genders add -a and -o."""
    units: ClassVar[dict[str, list[str]]]
    """The accusative after 1, after a few, after many and after a decimal."""
    goods: ClassVar[dict[str, str]]
    """In the genitive."""
    times: ClassVar[dict[str, str]]
    negation: ClassVar[str]
    together: ClassVar[str]
    awkward: ClassVar[dict[str, str]]
    """The beginnings of words before which a preposition takes an -e."""

    def object_case(self, clause: Clause) -> str:
        return "accusative"

    def is_few(self, number: float) -> bool:
        return number < 5

    def sentence(self, clause: Clause) -> str:
        who, what, where = clause.subject, clause.complement, clause.place
        subject = "" if who.known else self.noun(who, "nominative")
        verb, time = self._verb(clause), self.times.get(clause.time, "")
        place = (
            self.after(self.nouns[where.word]["preposition"], self.noun(where, "locative")) if where else ""
        )
        complement, clitic, case = "", "", self.object_case(clause)
        if isinstance(what, Amount):
            complement = self.amount(what, case)
        elif what.known:
            clitic = self.pronouns[case][self._gender(what)]
        elif clause.kind == "company":
            complement = self.after(self.together, self.noun(what, "instrumental"))
        else:
            complement = self.noun(what, case)
        orders = [
            (subject, time, verb, complement, place),
            (time, complement, verb, subject, place),
            (place, time, verb, subject, complement),
            (time, subject, place, complement, verb),
        ]
        first, *others = filter(None, orders[clause.order])
        return " ".join(filter(None, (first[0].upper() + first[1:], clitic, *others))) + "."

    def noun(self, noun: Noun, case: str) -> str:
        form = self.nouns[noun.word][case]
        if not noun.adjective:
            return form
        adjective = self.adjectives[noun.adjective]
        endings = self.hard if adjective[-1] in "yý" else self.soft
        return f"{adjective[:-1]}{endings[case][self._gender(noun)]} {form}"

    def after(self, preposition: str, words: str) -> str:
        awkward = self.awkward.get(preposition)
        return f"{preposition}{'e' if awkward and re.match(awkward, words) else ''} {words}"

    def amount(self, amount: Amount, case: str) -> str:
        one, few, many, decimal = self.units[amount.unit]
        if case == "genitive":
            one, few = decimal, many
        number = amount.number
        unit = decimal if number % 1 else one if number == 1 else few if self.is_few(number) else many
        return f"{number:g} {unit} {self.goods.get(amount.goods, '')}".replace(".", ",").rstrip()

    def _gender(self, noun: Noun) -> int:
        return GENDERS.index(self.nouns[noun.word]["gender"])

    def _verb(self, clause: Clause) -> str:
        present, past = self.verbs[clause.verb]
        form = past + ("", "", "a", "o")[self._gender(clause.subject)] if clause.past else present
        return self.negation + form if clause.negated else form
