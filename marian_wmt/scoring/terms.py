"""Term use: the share of the expected terms that a translation has, and the file of each segment's terms."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.formats.detection import InputFile
from marian_wmt.corpus.inputs import given_lines
from marian_wmt.corpus.languages import language_of, same_language
from marian_wmt.corpus.text import unequal_lines
from marian_wmt.preprocessing.glossary import Glossary
from marian_wmt.preprocessing.subwords import tidy
from marian_wmt.preprocessing.words import Morphology, find_words
from marian_wmt.scoring.metric import MetricOptions, References, ScoringBatch, SegmentTerms, ShareMetric


class TermUse(ShareMetric):
    """Counts the target terms that stand in a hypothesis as whole words, in any letter case and inflection.

    The terms are those of a `glossary` that the source has, or else each segment's own `terms`.
    """

    key = "terms"
    counted = "terms"
    needs_reference = False

    def __init__(self, language: str, glossary: Glossary | None = None, terms: SegmentTerms = ()) -> None:
        self._morphology, self._glossary, self._terms = Morphology(language_of(language)), glossary, terms
        self.needs_source = glossary is not None

    @classmethod
    def from_options(cls, options: MetricOptions) -> Self:
        """Load the glossary, or take the segments' terms."""
        if (options.glossary is None) == (options.terms is None):
            raise UserError(
                "Term use needs a glossary or each line's terms. Give one of --glossary and --terms."
            )
        if options.glossary is None:
            return cls(options.language, terms=options.terms or ())
        return cls(options.language, Glossary(options.glossary, options.pair))

    def signature(self, references: References) -> str:
        """Say where the terms come from and how they match."""
        return f"terms:{'glossary' if self._glossary else 'per-line'}|case:lc|match:inflected"

    def _statistics(self, batch: ScoringBatch) -> Floats:
        if self._glossary:
            terms: SegmentTerms = [
                [m.targets for m in self._glossary.find(tidy(line))] for line in batch.sources
            ]
        else:
            terms = [self._terms[number] for number in batch.numbers.tolist()]
        wanted = [
            Counter(tuple(map(_words, [term] if isinstance(term, str) else term)) for term in line)
            for line in terms
        ]
        rows = []
        for hypothesis, segment in zip(batch.hypotheses, batch.segments.tolist(), strict=True):
            words = _words(hypothesis) if wanted[segment] else ()
            used = sum(min(times, self._uses(term, words)) for term, times in wanted[segment].items())
            rows.append((used, wanted[segment].total()))
        return np.array(rows, float)

    def _uses(self, translations: Sequence[Sequence[str]], words: Sequence[str]) -> int:
        """Count the places in `words` where any of a term's `translations` starts."""
        is_form_of = self._morphology.is_form_of
        starts = {
            first
            for term in translations
            for first in range(len(words) - len(term) + 1)
            if all(map(is_form_of, words[first : first + len(term)], term))
        }
        return len(starts)


def _words(text: str) -> tuple[str, ...]:
    text = tidy(text)
    return tuple(text[start:end] for start, end in find_words(text))


def read_segment_terms(path: Path, target: str, segments: int) -> SegmentTerms:
    """Read a JSON value for each of the `segments`, and give the translations of each term into `target`."""
    name, lines = given_lines(InputFile(path, plain=True), "the terms")
    terms = []
    for number, line in enumerate(lines, 1):
        try:
            terms.append(_terms_of(json.loads(line), target) if line.strip() else [])
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"{name}, line {number}: not a line of terms ({error}). Write "
                f'{{"source term": "target term"}}, or [{{"{target}": "target term"}}]. '
                "For a file with two columns, use --glossary."
            ) from error
    while len(terms) > segments and not terms[-1]:
        terms.pop()
    if len(terms) != segments:
        raise unequal_lines([(name, len(terms)), ("the test set", segments)])
    return terms


def _terms_of(value: object, target: str) -> list[list[str]]:
    """Take the target terms from WMT23's list of terms by language, or WMT25's map from source terms."""
    if isinstance(value, dict):
        entries = list(value.values())
    elif isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        entries = [next((entry[key] for key in entry if same_language(key, target)), None) for entry in value]
    else:
        raise ValueError("it is neither an object nor a list of objects")
    terms = [entry if isinstance(entry, list) else [entry] for entry in entries]
    if not all(term and all(isinstance(text, str) and tidy(text) for text in term) for term in terms):
        raise ValueError(f"a term has no text in {target}")
    return terms
