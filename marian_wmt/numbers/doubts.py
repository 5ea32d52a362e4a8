"""When a fault is too uncertain to edit. Each rule stands for a way in which right text looks wrong."""

from collections.abc import Sequence

from marian_wmt.numbers.language import Language
from marian_wmt.numbers.matching import Match
from marian_wmt.numbers.numerals import significand
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.units import MONEY
from marian_wmt.numbers.verdicts import Verdict


def doubtful(match: Match, chosen: Sequence[Match], possible: Sequence[Match], source: Language) -> bool:
    s, t, verdict = match.source, match.target, match.verdict
    if s.unsure or t.unsure or s.label or t.label or verdict is Verdict.ROUGH:
        return True
    if s.value != t.value and _foreign_thousands(s):
        return True
    if verdict is Verdict.INVENTED:
        return _names_a_currency(s.line, source)
    if verdict is Verdict.SCALE and _scale_understood(match, chosen):
        return True
    if t.twin and not any(m.target is t.twin for m in chosen):
        return True  # the translation's own conversion would then be wrong
    if verdict < Verdict.SCALE:
        return False
    others = [m for m in possible if m is not match and (m.source is s or m.target is t)]
    if any(m.verdict is Verdict.CONVERTED for m in others):
        return True
    if verdict is Verdict.SCALE:
        return False
    taken = {quantity for m in chosen for quantity in (m.source, m.target)}
    rivals = (m for m in others if m.source not in taken or m.target not in taken)
    return any(m.verdict.right for m in others) or any(m.verdict <= verdict for m in rivals)


def _foreign_thousands(s: Quantity) -> bool:
    """A careless Czech source may mean a thousand by `1,000`. Three decimals suit only measures and rates."""
    if not s.numeral or s.numeral.decimals != 3 or s.numeral.foreign is None or s.scale > 1:
        return False
    digits = len(significand(s.numeral.foreign)) - len(str(int(s.value)))
    return digits <= 0 or not s.units or (s.is_a(MONEY) and digits == 1)


def _names_a_currency(line: str, language: Language) -> bool:
    tokens = [*language.tokens.findall(line), ""]
    words = (language.units.find(tokens, at)[0] for at in range(len(tokens) - 1))
    return any(
        word and word.units[0].dimension == MONEY and word.units[0] is not language.home for word in words
    )


def _scale_understood(match: Match, chosen: Sequence[Match]) -> bool:
    """In `2.5 million this year and 3 last year`, the neighbour's scale serves."""
    for bare, scaled, side in (
        (match.source, match.target, "source"),
        (match.target, match.source, "target"),
    ):
        if bare.scale == 1 < scaled.scale and not bare.unit_word:
            if any(getattr(m, side).scale == scaled.scale for m in chosen):
                return True
    return False
