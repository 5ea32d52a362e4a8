"""TER with sacreBLEU's defaults: lower case, the fewest edits to any reference over their mean length."""

import numpy as np
from sacrebleu.metrics.ter import TER

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.languages import language_of
from marian_wmt.scoring.edit_distance import MAX_WORDS
from marian_wmt.scoring.metric import Batch, Floats, Metric, ratio
from marian_wmt.scoring.ngrams import lengths
from marian_wmt.scoring.shifts import count_edits
from marian_wmt.scoring.tokens import Words


class Ter(Metric):
    """Statistics: edits, reference length."""

    key = "ter"
    title = "TER"
    width = 2
    batch_characters = 2_000_000  # many, so that `count_edits` finds pairs of like length
    sign = -1

    def __init__(self, language: str) -> None:
        unspaced = language_of(language) in ("ja", "zh")  # or a whole sentence would count as one word
        super().__init__(TER(normalized=unspaced, asian_support=unspaced))
        self._words = Words(self._peer.tokenizer)

    def _statistics(self, batch: Batch) -> Floats:
        hypotheses, tokenise = list(map(self._words, batch.hypotheses)), self._peer.tokenizer
        # sacreBLEU tokenises references twice, which can change them.
        references = [[self._words(tokenise(line.rstrip())) for line in side] for side in batch.references]
        sizes = np.array([lengths(reference) for reference in references])
        if (longest := max(sizes.max(), lengths(hypotheses).max())) > MAX_WORDS:
            raise UserError(
                f"TER takes segments of up to {MAX_WORDS:,} words, and one has {longest:,}. "
                "Split the text into sentences, or leave ter out of --metrics."
            )
        pairs = [
            (hypothesis, reference[segment])
            for reference in references
            for hypothesis, segment in zip(hypotheses, batch.segments.tolist(), strict=True)
        ]
        edits = count_edits(pairs).reshape(len(references), -1).min(axis=0)
        mean_size = ratio((sizes * batch.present).sum(axis=0), batch.present.sum(axis=0))
        return np.column_stack([edits, mean_size[batch.segments]])

    def score(self, statistics: Floats) -> Floats:
        edits, size = statistics[..., 0], statistics[..., 1]
        return 100 * np.where(size > 0, ratio(edits, size), edits > 0)
