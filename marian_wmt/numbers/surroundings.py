"""Tell from a number's neighbours whether it is a quantity at all, and whether it was read whole."""

from marian_wmt.numbers.numerals import DIGITS, Numeral
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.tokens import Tokens


def mark(q: Quantity, tokens: Tokens, first: int, after: int) -> None:
    """Set `before`, `label` and `unsure` of the quantity that has the tokens from `first` up to `after`."""
    q.before = tokens.texts[first - 1].lower()
    if q.line[q.number_start].isdecimal():
        q.label = q.label or _is_label(q, tokens, first, after)
    q.unsure = q.unsure or _is_vague(q, tokens, after) or _goes_on(q, tokens, after)
    if q.multiplier_end == q.start and tokens.language.plays("article", q.before) and "-" not in q.text:
        q.start = q.number_start = tokens.starts[first - 1]  # `a million`, but not `a million-dollar deal`
        q.multiplier_end = tokens.ends[first - 1]


def _is_label(q: Quantity, tokens: Tokens, first: int, after: int) -> bool:
    language, texts = tokens.language, tokens.texts
    glued = not tokens.gaps[first] and q.before.isalpha() and (language.spaced or q.before.isascii())
    if glued and q.before != "x":  # A4
        return True
    if not q.numeral or q.scale > 1 or (q.unit_word and not q.unit_word.doubtful):
        return False
    if language.spaced and tokens.is_hyphen(first - 1) and texts[first - 2].isalpha():  # Covid-19
        return True
    if language.spaced and not tokens.gaps[after] and texts[after].isalpha() and texts[after] != "x":  # 21st
        return True
    name = texts[first - 2] if q.before in (".", ")") else texts[first - 1]
    if language.plays("label", name):
        return True
    if q.numeral.separated:
        named = first > 1 and name != name.lower()
        return not language.cued("decimal", q.sequel) and _is_version_or_time(q, q.numeral, named)
    ordinal = language.ordinal_dot and texts[after] == "." and texts[after + 1][:1].islower()
    year = 1500 <= q.value <= 2100
    return ordinal or year or q.line[q.number_start] == "0"


def _is_version_or_time(q: Quantity, numeral: Numeral, named: bool) -> bool:
    text = q.line[q.number_start : q.number_end]
    if "." not in text or q.value >= 1000 or numeral.decimals not in (1, 2):
        return False
    clock = numeral.decimals == 2 and q.value < 25 and text[-2] < "6"
    if named or clock or text.endswith(".0"):
        q.readings += tuple(map(float, DIGITS.findall(text)))
        return True
    return False


def _is_vague(q: Quantity, tokens: Tokens, after: int) -> bool:
    """As `several million`, `thousands`, `a dozen` and `数百万` are."""
    language, word = tokens.language, q.scale_word
    if not language.spaced:
        idiom = q.multiplier_end == q.number_start and not q.units and q.text == (word and word.text)
        return idiom or language.plays("vague", q.before) or language.plays("vague", tokens.texts[after])
    if word and language.plays("vague", word.text):
        return True
    if q.multiplier_end > q.number_start or not word:
        return False
    if language.has_articles:
        return not language.plays("article", q.before)
    return language.plays("vague", q.before) or word.text not in word.forms[:2]


def _goes_on(q: Quantity, tokens: Tokens, after: int) -> bool:
    """Whether what follows may belong to it: a misspelt or foreign scale, or `and a half`."""
    language, following = tokens.language, tokens.texts[after]
    if q.end > q.number_end:
        return following in ("²", "³") or language.numbers.find(tokens.texts, after)[0] is not None
    if language.spaced and following.isalpha() and not tokens.gaps[after] and following != "x":
        return True
    ending = tokens.is_hyphen(after) and tokens.texts[after + 1].isalpha()  # 450-ti milionů
    return q.scale == 1 and tokens.texts[after + 2 * ending][:3].lower() in language.scale_openings
