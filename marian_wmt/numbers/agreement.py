"""How well translations keep their source's numbers, as a feature for reranking."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import compress, count

from marian_wmt.numbers.context import MAX_QUANTITIES
from marian_wmt.numbers.language import Language, language
from marian_wmt.numbers.matching import candidates, choose
from marian_wmt.numbers.numerals import DIGITS
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.parsing import parse
from marian_wmt.numbers.quantity import Quantity
from marian_wmt.numbers.tokens import Tokens
from marian_wmt.numbers.verdicts import Judge

_DIGIT = re.compile("[0-9０-９]")


def agreement(source: str, hypotheses: Sequence[str], pair: tuple[str, str]) -> list[float]:
    """For each hypothesis, minus the count of numbers that it loses, invents or changes.

    Without a file for both languages, only runs of digits are compared.
    """
    ours, theirs = map(language, pair)
    sources = parse(source, ours) if ours and theirs else []
    if not ours or not theirs or len(sources) > MAX_QUANTITIES:
        runs = _runs(source)
        return [0.0 - max((runs - other).total(), (other - runs).total()) for other in map(_runs, hypotheses)]
    judge = Judge(ours, theirs, Options())
    needed = any(map(_counts, sources))

    @cache
    def score(text: str) -> float:
        targets = parse(text, theirs)[:MAX_QUANTITIES]
        right = [match for match in choose(candidates(sources, targets, judge)) if match.verdict.right]
        lost = set(sources) - {match.source for match in right}
        invented = set(targets) - {match.target for match in right}
        return 0.0 - max(sum(map(_counts, lost)), sum(map(_counts, invented)))

    return [score(_near_numbers(h, theirs)) if needed or _DIGIT.search(h) else 0.0 for h in hypotheses]


def _near_numbers(line: str, language: Language) -> str:
    """The few words around each number. In an n-best list, most hypotheses have the same ones."""
    words, kept, end = line.split(), [], 0
    for at in compress(count(), map(_number_test(language), words)):
        kept += words[max(end, at - 2) : at + 4]
        end = at + 4
    return " ".join(kept)


@cache
def _number_test(language: Language) -> Callable[[str], bool]:
    return lru_cache(1 << 15)(lambda word: any(True for _ in Tokens(word, language).openings()))


def _counts(quantity: Quantity) -> bool:
    """Small numbers in words come and go freely, as in `no one`."""
    return bool(DIGITS.search(quantity.text)) or (bool(quantity.units) and not quantity.unsure)


def _runs(line: str) -> Counter[str]:
    return Counter("".join(str(unicodedata.decimal(digit)) for digit in run) for run in DIGITS.findall(line))
