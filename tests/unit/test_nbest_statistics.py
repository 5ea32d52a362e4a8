import random

import numpy as np
import pytest

from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.chrf import Chrf
from marian_wmt.scoring.nbest import (
    bleu_statistics,
    character_array,
    chrf_statistics,
    expected_bleu_statistics,
    expected_chrf_statistics,
    tokenize_lines,
)

PARTS = [*"aab  .,-1\t\xa0č犬", "a ", "b ", "&quot;", "(a)", "\r"]


def lines(count, seed):
    generator = random.Random(seed)
    return ["".join(generator.choices(PARTS, k=generator.randint(0, 30))) for _ in range(count)]


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("translators", [1, 3])
def test_statistics_are_those_of_the_metric(language, translators):
    bleu, hypotheses, segments = Bleu(language), lines(600, 0), np.arange(600) // 20
    references = [lines(30, seed + 1) for seed in range(translators)]
    words = [tokenize_lines(bleu.words, side) for side in (hypotheses, *references)]
    found = bleu_statistics(words[0], segments, words[1:])
    assert (found == bleu.statistics(hypotheses, segments, references)).all()


@pytest.mark.parametrize("translators", [1, 3])
def test_chrf_statistics_are_those_of_the_metric(translators):
    hypotheses, segments = lines(600, 0), np.arange(600) // 20
    references = [lines(30, seed + 1) for seed in range(translators)]
    found = chrf_statistics(character_array(hypotheses), segments, list(map(character_array, references)))
    assert (found == Chrf().statistics(hypotheses, segments, references)).all()


def test_many_distinct_words_stay_distinct():
    texts = tokenize_lines(Bleu("en").words, [f"w{n} w{n}" for n in range(40_000)])
    assert texts.ids.tolist() == np.arange(40_000).repeat(2).tolist()


def test_expected_statistics_are_the_weighted_mean_over_all_pairs():
    texts, segments = [f"{line} abcdef" for line in lines(60, 0)], np.arange(60) // 6
    weights = np.random.default_rng(1).random((10, 6, 2)) * [[1, 1], [0, 1], [1, 0], [0, 0], [1, 1], [1, 1]]
    weights /= weights.sum(axis=1, keepdims=True)
    bleu, votes = Bleu("en"), weights.reshape(60, 2)
    for metric, tables in (
        (bleu, expected_bleu_statistics(tokenize_lines(bleu.words, texts), segments, votes)),
        (Chrf(), expected_chrf_statistics(character_array(texts), segments, votes)),
    ):
        pairs = np.array([metric.statistics(texts, segments, [texts[other::6]]) for other in range(6)])
        assert np.array(list(tables)) == pytest.approx(np.einsum("ots,toc->cts", pairs, weights[segments]))
