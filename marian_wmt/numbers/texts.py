"""The Python interface: repair or audit lists of lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from marian_wmt.corpus.languages import parse_pair
from marian_wmt.corpus.text import aligned
from marian_wmt.numbers.findings import Result
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.streams import Row, checked
from marian_wmt.numbers.tally import Tally, fault_as_json

Lines = Iterable[str]


def fix_numbers(sources: Lines, translations: Lines, pair: str, **options: Any) -> list[str]:
    """The translations with their numbers and units repaired.

    `options` are `tolerance`, `convert`, `currency`, `rates`, `lexicon` and `cores`.
    """
    results = _checked(sources, translations, pair, Tally(), **options)
    return [result.text if result else row[1] for row, result in results]


def audit_numbers(sources: Lines, translations: Lines, pair: str, **options: Any) -> dict[str, Any]:
    """What `numbers audit --json` prints."""
    tally = Tally()
    results = enumerate(_checked(sources, translations, pair, tally, **options), 1)
    faults = [
        fault_as_json(line, fault) for line, (_, result) in results if result for fault in result.faults
    ]
    return {**tally.totals(), "faults": faults}


def _checked(
    sources: Lines,
    translations: Lines,
    pair: str,
    tally: Tally,
    lexicon: str | Path | None = None,
    cores: int | None = None,
    **options: Any,
) -> Iterator[tuple[Row, Result | None]]:
    if isinstance(sources, str) or isinstance(translations, str):
        raise TypeError("Give lists of strings, not one string.")
    fixer = Fixer(parse_pair(pair), Options(**options), Path(lexicon) if lexicon else None)
    return checked(fixer, aligned([sources, translations], ["the source", "the translation"]), tally, cores)
