"""COMET, a neural metric that compares a translation with its source and, in some models, a reference."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from marian_wmt.core.arrays import Floats
from marian_wmt.core.hardware import Hardware
from marian_wmt.scoring.comet_model import CometModel
from marian_wmt.scoring.metric import Metric, MetricOptions, References, ScoringBatch, ratio, reference_count


class Comet(Metric):
    """100 times the mean of the segments' COMET scores. A segment's score is the mean over its references.

    A row of statistics is the score, 1 if the segment counts, and 1 if a text was too long for the model.
    """

    key = "comet"
    width = 3
    batch_characters = 100_000_000  # each batch loads the model again
    needs_source = True

    def __init__(self, model: CometModel, hardware: Hardware | None = None) -> None:
        self.model, self._hardware = model, hardware
        self.needs_reference = model.needs_reference

    @classmethod
    def from_options(cls, options: MetricOptions) -> Self:
        """Open the user's model, which may mean a download, unless the source is missing."""
        if not options.has_source:
            raise cls.missing_source()
        return cls(CometModel.open(options.comet_model), options.hardware)

    def signature(self, references: References) -> str:
        """Give the model's type and hash, and how many references it read."""
        count = reference_count(references) if self.needs_reference else 0
        return f"nrefs:{count}|type:{self.model.kind}|model:{self.model.fingerprint}|scale:100|engine:marian"

    def _statistics(self, batch: ScoringBatch) -> Floats:
        size, references = len(batch.hypotheses), None
        owners = np.arange(size)
        if self.needs_reference:
            translators, owners = np.nonzero(batch.present[:, batch.segments])
            places = zip(translators.tolist(), batch.segments[owners].tolist(), strict=True)
            references = [batch.references[translator][segment] for translator, segment in places]
        sources = [batch.sources[segment] for segment in batch.segments[owners].tolist()]
        hypotheses = [batch.hypotheses[owner] for owner in owners.tolist()]
        scores = self.model.score(sources, hypotheses, references, hardware=self._hardware)
        totals: Floats = np.bincount(owners, scores, size).astype(float)
        cropped = np.bincount(owners, self.model.is_cropped(sources, hypotheses, references), size)
        counts = np.bincount(owners, minlength=size)
        return np.column_stack([ratio(totals, counts), counts > 0, cropped > 0])

    def score(self, statistics: Floats) -> Floats:
        """Give 100 times the mean. Models from before 2022 also give scores below 0 and above 100."""
        return 100 * ratio(statistics[..., 0], statistics[..., 1])

    def warnings(self, statistics: Floats) -> Iterator[str]:
        """Point out segments that the model did not read to their end."""
        if len(cropped := np.flatnonzero(statistics[..., 2].any(axis=1))):
            yield (
                f"COMET reads only {self.model.max_length:,} pieces, so it missed the end of "
                f"{len(cropped):,} of the segments. The first is segment {cropped[0] + 1:,}."
            )
