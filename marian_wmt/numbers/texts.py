"""The Python interface: repair or audit lists of lines."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from marian_wmt.corpus.languages import parse_pair
from marian_wmt.corpus.text import aligned
from marian_wmt.numbers.fixer import Fixer
from marian_wmt.numbers.options import Options
from marian_wmt.numbers.streams import Batch, checked
from marian_wmt.numbers.tally import Tally, fault_as_json

Lines = Iterable[str]


def fix_numbers(sources: Lines, translations: Lines, pair: str, **options: Any) -> list[str]:
    """The translations with their numbers and units repaired.

    `options` are `tolerance`, `convert`, `currency`, `rates`, `lexicon` and `cores`.
    """
    return [
        text for batch in _checked(sources, translations, pair, Tally(), **options) for text in batch.texts()
    ]


def audit_numbers(sources: Lines, translations: Lines, pair: str, **options: Any) -> dict[str, Any]:
    """What `numbers audit --json` prints."""
    tally = Tally()
    batches = _checked(sources, translations, pair, tally, **options)
    faults = [fault_as_json(*fault) for batch in batches for fault in batch.faults()]
    return {**tally.totals(), "faults": faults}


def _checked(
    sources: Lines,
    translations: Lines,
    pair: str,
    tally: Tally,
    lexicon: str | Path | None = None,
    cores: int | None = None,
    **options: Any,
) -> Iterator[Batch]:
    if isinstance(sources, str) or isinstance(translations, str):
        raise TypeError("Give lists of strings, not one string.")
    fixer = Fixer(parse_pair(pair), Options(**options), Path(lexicon) if lexicon else None)
    return checked(fixer, aligned([sources, translations], ["the source", "the translation"]), tally, cores)
