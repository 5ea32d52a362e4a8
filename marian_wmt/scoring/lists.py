"""Score the many hypotheses of n-best lists: against references, and against each other."""

from collections.abc import Iterator, Sequence

import numpy as np

from marian_wmt.scoring import bleu, chrf
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.ngrams import Ints, totals
from marian_wmt.scoring.overlap import Texts, overlap


def bleu_statistics(hypotheses: Texts, segments: Ints, references: Sequence[Texts]) -> Floats:
    """What `Bleu.statistics` gives. Each of `references` has a text for every segment."""
    texts, count = Texts.joined([hypotheses, *references]), len(segments)
    sizes = texts.sizes
    offered = sizes[count:].reshape(len(references), -1)
    owners = np.append(segments, np.indices(offered.shape)[1])
    matches = overlap(texts, owners, (np.arange(len(sizes)) >= count)[:, None].astype(float), bleu.ORDER)
    return bleu.Bleu.rows(sizes[:count], offered[:, segments], matches[:count, :, 0])


def expected_bleu_statistics(words: Texts, segments: Ints, weights: Floats) -> Iterator[Floats]:
    """For each column of `weights`, each text's mean statistics with the texts of its segment as references.

    A column adds up to 1 in each segment.
    """
    matches = overlap(words, segments, weights, bleu.ORDER)
    for column, weight in enumerate(weights.T):
        wanted = np.bincount(segments, weight * words.sizes)[segments]
        yield bleu.Bleu.rows(words.sizes, wanted[None], matches[..., column])


def expected_chrf_statistics(characters: Texts, segments: Ints, weights: Floats) -> Iterator[Floats]:
    """The same for chrF."""
    matches, grams = overlap(characters, segments, weights, chrf.ORDER), totals(characters.sizes, chrf.ORDER)
    for column, weight in enumerate(weights.T):
        wanted = np.column_stack([np.bincount(segments, weight * counts) for counts in grams.T])[segments]
        yield chrf.Chrf.rows(characters.sizes, wanted, matches[..., column])
