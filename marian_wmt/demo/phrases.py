"""Noun phrases and quantities, inflected in Czech and put into English."""

import re
from random import Random
from typing import TypeVar

from marian_wmt.demo import lexicon
from marian_wmt.demo.lexicon import Person, Unit, Word

Entry = TypeVar("Entry")

_ENDINGS = {  # of hard (-ý) and soft (-í) adjectives
    "nominative": {"m": ("ý", "í"), "i": ("ý", "í"), "f": ("á", "í"), "n": ("é", "í")},
    "accusative": {"m": ("ého", "ího"), "i": ("ý", "í"), "f": ("ou", "í"), "n": ("é", "í")},
    "locative": {"m": ("ém", "ím"), "i": ("ém", "ím"), "f": ("é", "í"), "n": ("ém", "ím")},
    "instrumental": {"m": ("ým", "ím"), "i": ("ým", "ím"), "f": ("ou", "í"), "n": ("ým", "ím")},
}


def pick(random: Random, entries: list[Entry]) -> Entry:
    """Choose earlier entries more often, as a language has common and rare words."""
    return entries[int(3 * (1 + len(entries) / 3) ** random.random()) - 3]  # Zipf's law, from rank 3 on


def inflect(adjective: str, gender: str, case: str) -> str:
    return adjective[:-1] + _ENDINGS[case][gender][adjective.endswith("í")]


def after(preposition: str, words: str) -> str:
    """`v` and `s` become `ve` and `se` where they could not be pronounced."""
    awkward = {"v": "[vf]|st|šk|mě", "s": "[szšž]|ps"}.get(preposition)
    return f"{preposition}{'e' if awkward and re.match(awkward, words) else ''} {words}"


def _described(random: Random, noun: Word, gender: str, case: str, adjectives: list[Word]) -> Word:
    if random.random() < 0.5:
        return noun
    adjective = pick(random, adjectives)
    return Word(
        f"{inflect(adjective.czech, gender, case)} {noun.czech}", f"{adjective.english} {noun.english}"
    )


def person(random: Random, who: Person, case: str) -> Word:
    noun = Word(getattr(who, case), who.english)
    czech, english = _described(random, noun, who.gender, case, lexicon.PERSON_ADJECTIVES)
    return Word(czech, f"the {english}")


def thing(random: Random) -> Word:
    what = pick(random, lexicon.THINGS)
    noun = Word(what.accusative, what.english)
    czech, english = _described(random, noun, what.gender, "accusative", lexicon.THING_ADJECTIVES)
    return Word(czech, f"{'an' if english[0] in 'aeiou' else 'a'} {english}")


def place(random: Random) -> Word:
    where = pick(random, lexicon.PLACES)
    noun = Word(where.locative, where.english)
    czech, english = _described(random, noun, where.gender, "locative", lexicon.PLACE_ADJECTIVES)
    return Word(after(where.preposition, czech), f"{where.english_preposition} the {english}")


def company(random: Random, who: Person) -> Word:
    czech, english = person(random, who, "instrumental")
    return Word(after("s", czech), f"with {english}")


def quantity(random: Random, unit: Unit) -> Word:
    number = random.randint(1, random.choice((9, 9, 99)))
    if random.random() < 0.2:
        return Word(f"{number},5 {unit.decimal}", f"{number}.5 {unit.english}s")
    form = unit.one if number == 1 else unit.few if number < 5 else unit.many
    return Word(f"{number} {form}", f"{number} {unit.english}{'s' if number > 1 else ''}")


def goods(random: Random) -> Word:
    unit = random.choice(list(lexicon.GOODS))
    amount, what = quantity(random, unit), pick(random, lexicon.GOODS[unit])
    return Word(f"{amount.czech} {what.czech}", f"{amount.english} of {what.english}")
