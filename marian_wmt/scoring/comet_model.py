"""A COMET model in Marian's format, which scores translations for the metric and for the reranker."""

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from marian_wmt.core.arrays import Bools, Floats
from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian.evaluator import MarianEvaluator
from marian_wmt.engine.weights import architecture
from marian_wmt.preprocessing.subwords import SentencePiece, tidy
from marian_wmt.scoring import comet_files
from marian_wmt.scoring.comet_files import CometFiles

KINDS = ("comet", "comet-qe", "comet-unified")
"""Marian's types of COMET model. The last two need no reference, and the last is CometKiwi's."""
USUAL_MAX_LENGTH = 512


class CometModel:
    """A COMET model. Its scores are mostly between 0 and 1, and higher is better."""

    def __init__(self, files: CometFiles) -> None:
        self.weights, self.vocabulary = files
        self._config = architecture(self.weights)
        self.kind = str(self._config.get("type"))
        if self.kind not in KINDS:
            raise UserError(
                f"{self.weights} is a model of type {self.kind}. COMET needs one of {', '.join(KINDS)}."
            )
        self.needs_reference = self.kind == "comet"
        self.max_length = int(self._config.get("max-length", USUAL_MAX_LENGTH))
        self._subwords = SentencePiece(self.vocabulary)
        size, expected = len(self._subwords.pieces()), self._config.get("dim-vocabs", [0])[-1]
        if expected not in (0, size):
            raise UserError(
                f"{self.vocabulary} has {size:,} pieces, but {self.weights} was made for {expected:,}. "
                "Put the model's own vocabulary there."
            )

    @classmethod
    def open(cls, model: str | Path | None) -> Self:
        """Open a folder, a model file or a published name, or else the model that the environment names."""
        return cls(comet_files.find(model))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the weights and the vocabulary."""
        return CometFiles(self.weights, self.vocabulary).fingerprint()

    def require_reference_free(self) -> None:
        """Raise if the model needs a reference."""
        if self.needs_reference:
            raise UserError(
                f"{self.weights} is a COMET model that needs a reference, and there is none. "
                "Name a reference-free model, such as wmt22-cometkiwi-da."
            )

    def score(
        self,
        sources: Sequence[str],
        hypotheses: Sequence[str],
        references: Sequence[str] | None = None,
        *,
        hardware: Hardware | None = None,
    ) -> Floats:
        """Score each hypothesis, with the source and any reference at its place. Equal ones are scored once.

        Each call loads the model anew, on all the visible GPUs or cores unless `hardware` is given.
        """
        rows = self._rows(sources, hypotheses, references)
        distinct = sorted(dict.fromkeys(rows), key=lambda row: -sum(map(len, row)))
        evaluator = MarianEvaluator(
            self.weights,
            self.vocabulary,
            self.max_length,
            # CometKiwi reads the translation before the source, which early conversions do not record.
            {"input-reorder": [1, 0]} if self.kind == "comet-unified" else {},
            hardware or Hardware.visible(),
            allows_padding=not self._config.get("comet-mix-norm"),  # Marian's variance counts the padding
        )
        scores = dict(zip(distinct, _shown(evaluator.scores(distinct), len(distinct)), strict=True))
        return np.array([scores[row] for row in rows], float)

    def is_cropped(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str] | None = None
    ) -> Bools:
        """Tell for each hypothesis whether `score` leaves out the end of one of its texts."""
        rows = self._rows(sources, hypotheses, references)
        texts = list({text for row in rows for text in row})
        lengths = dict(zip(texts, map(len, self._subwords.encode(texts)), strict=True))
        width = sum if self._config.get("input-join-fields") else max
        marks = 2  # each text stands between a start or separator and an end
        return np.array(
            [width(lengths[text] + marks for text in row) > self.max_length for row in rows], bool
        )

    def _rows(
        self, sources: Sequence[str], hypotheses: Sequence[str], references: Sequence[str] | None
    ) -> list[tuple[str, ...]]:
        """Put the texts that the model reads in Marian's order, each on one line."""
        fields = [sources, hypotheses]
        if references is None:
            self.require_reference_free()
        elif self.needs_reference:
            fields.append(references)
        return list(zip(*(map(tidy, texts) for texts in fields), strict=True))


def _shown(scores: Iterable[float], total: int) -> Iterable[float]:
    """Pass the scores on, with a progress bar if there is a terminal."""
    if not sys.stderr.isatty():
        return scores
    from rich.console import Console
    from rich.progress import track

    return track(scores, "COMET", total, console=Console(stderr=True), transient=True)
