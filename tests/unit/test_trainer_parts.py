"""The built-in trainer's batches, sampled softmax and whitening."""

from itertools import takewhile

import numpy as np
import pytest

from marian_wmt.core.arrays import TokenArray
from marian_wmt.engine.trainer import shampoo
from marian_wmt.engine.trainer.corpus import SentencePairs, batches
from marian_wmt.engine.trainer.softmax import ColumnSampler


@pytest.mark.parametrize("seed", range(5))
def test_each_epoch_and_each_split_has_every_pair_once(seed):
    lengths = np.random.default_rng(seed).integers(1, 60, 200)
    both = list(takewhile(lambda batch: batch.epoch <= 2, batches(lengths, 50 + 100 * seed, seed)))
    first, second = (np.concatenate([batch.pairs for batch in both if batch.epoch == n]) for n in (1, 2))
    assert sorted(first) == sorted(second) == list(range(200))
    assert list(first) != list(second)
    side = TokenArray.of(np.arange(lengths.sum(), dtype=np.int32), lengths)
    batch = SentencePairs(side, side).take(both[0].pairs)
    for threads in (1, 3, 64):
        parts = [part.target.ids for part in batch.split(threads)]
        assert all(map(len, parts))
        assert list(np.concatenate(parts)) == list(batch.target.ids)


def test_blocks_keep_their_order_without_a_seed():
    assert list(next(batches(np.full(9, 10), 35, None)).pairs) == [0, 1, 2, 3]


def test_sampled_columns_hold_the_labels_and_estimate_the_whole_softmax():
    rng, counts = np.random.default_rng(1), 1e5 / np.arange(1, 10_001)
    logits, sampler, sums = rng.standard_normal(10_000), ColumnSampler(counts), []
    for _ in range(30):
        labels = rng.choice(10_000, 500, p=counts / counts.sum()).astype(np.int32)
        columns = sampler.draw(labels, rng)
        assert len(columns.ids) < 2000
        assert (columns.ids[columns.places[labels]] == labels).all()
        sums.append(np.exp(logits[columns.ids] + columns.corrections).sum())
    assert np.mean(sums) == pytest.approx(np.exp(logits).sum(), rel=0.04)


def test_whitening_evens_out_strong_and_weak_directions():
    rng, whitener = np.random.default_rng(1), shampoo.new_whitener(2, 1, 32, 32)
    scales = np.repeat(np.float32([1, 4]), 16)
    for number in range(1, 65):
        gradient = rng.standard_normal((1, 32, 32), np.float32) * scales * scales[:, None]
        [white] = shampoo.whitened(gradient, gradient, whitener, number)
    assert white[16:, 16:].std() / white[:16, :16].std() < 2  # it was 16
    assert np.mean(white**2) == pytest.approx(1, rel=1e-3)
