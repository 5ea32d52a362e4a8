"""One sentence pair. Czech marks roles by case and orders its phrases freely; English does neither."""

from random import Random

from marian_wmt.demo import lexicon, phrases
from marian_wmt.demo.lexicon import Person, Verb, Word
from marian_wmt.demo.phrases import pick

_NOTHING = Word("", "")


def sentence(random: Random) -> Word:
    actor = pick(random, lexicon.PEOPLE)
    other = pick(random, [person for person in lexicon.PEOPLE if person != actor])
    past, negated = random.random() < 0.5, random.random() < 0.15
    subject = phrases.person(random, actor, "nominative")
    action, complement = _predicate(random, other)
    verb = _conjugate(action, actor.gender, past, negated)
    place = phrases.place(random) if random.random() < 0.4 else _NOTHING
    time = (
        pick(random, lexicon.PAST_TIMES if past else lexicon.PRESENT_TIMES)
        if random.random() < 0.3
        else _NOTHING
    )

    orders = [
        (subject, time, verb, complement, place),  # neutral
        (time, complement, verb, subject, place),
        (place, time, verb, subject, complement),
        (time, subject, place, complement, verb),
    ]
    order = random.choices(orders, (12, 3, 3 if place.czech or time.czech else 0, 1))[0]
    czech = " ".join(phrase.czech for phrase in order if phrase.czech)
    english = " ".join(phrase.english for phrase in (subject, verb, complement, place, time) if phrase.czech)
    return Word(f"{czech[0].upper()}{czech[1:]}.", f"{english[0].upper()}{english[1:]}.")


def _predicate(random: Random, other: Person) -> tuple[Verb, Word]:
    match random.choices(("person", "thing", "company", "goods", "distance", "money"), (5, 6, 3, 2, 1, 1))[0]:
        case "person":
            return pick(random, lexicon.PERSON_VERBS), phrases.person(random, other, "accusative")
        case "thing":
            return pick(random, lexicon.THING_VERBS), phrases.thing(random)
        case "company":
            return pick(random, lexicon.LONE_VERBS), phrases.company(random, other)
        case "goods":
            return pick(random, lexicon.TRADE_VERBS), phrases.goods(random)
        case "distance":
            return pick(random, lexicon.MOTION_VERBS), phrases.quantity(
                random, pick(random, lexicon.DISTANCES)
            )
    return pick(random, lexicon.MONEY_VERBS), phrases.quantity(random, pick(random, lexicon.CURRENCIES))


def _conjugate(verb: Verb, gender: str, past: bool, negated: bool) -> Word:
    czech = verb.past + {"f": "a", "n": "o"}.get(gender, "") if past else verb.present
    if negated:
        return Word(f"ne{czech}", f"{'did' if past else 'does'} not {verb.english}")
    return Word(czech, verb.english_past if past else verb.english_present)
