import math

import numpy as np
import pytest

from marian_wmt.rerank.folds import CandidateArrays
from marian_wmt.rerank.mira import DECAY, mira
from marian_wmt.scoring.bleu import Bleu

PERFECT = [4, 4, 4, 3, 2, 1, 4, 3, 2, 1]
WRONG = [4, 4, 0, 0, 0, 0, 4, 3, 2, 1]
GAP = 5 * (1 - (1 / (5 * 4 * 3 * 2)) ** 0.25)
"""With the first background, all ones, they have a BLEU of 1 and of (1/5 1/4 1/3 1/2)^(1/4), on 5 words."""


def run(features, statistics, starts, visits, initial, c):
    columns = (np.array(table, np.float32).T.copy() for table in (features, statistics))
    return mira(CandidateArrays(*columns, np.array(starts)), np.array(visits), np.array(initial, float), c)


@pytest.mark.parametrize(
    ("initial", "c", "expected"),
    [
        ([0, 0], 0.01, [0.02, -0.01]),  # C limits the step
        ([0, 0], 9, [2 * GAP / 5, -GAP / 5]),  # the step just closes the gap
        ([1, 0], 9, [1 + 2 * (GAP - 2) / 5, -(GAP - 2) / 5]),  # the weights have closed some of it
        ([5, 0], 9, [5, 0]),  # hope and fear are one candidate
    ],
)
def test_one_update(initial, c, expected):
    assert run([[0, 1], [2, 0]], [WRONG, PERFECT], [0, 2], [0], initial, c) == pytest.approx(expected)


def test_the_result_is_the_mean_over_the_updates():
    assert run([[0], [1]], [WRONG, PERFECT], [0, 2], [0, 0, 0], [0], 0.01) == pytest.approx([0.02])


def test_equal_candidates_move_nothing():
    assert run([[0], [1]], [WRONG, WRONG], [0, 2], [0], [0], 9).tolist() == [0]
    assert run([[1], [1]], [WRONG, PERFECT], [0, 2], [0], [0], 9).tolist() == [0]


def test_many_updates_follow_the_plain_rule():
    generator = np.random.default_rng(1)
    lines = [" ".join(generator.choice(list("abc"), generator.integers(0, 9))) for _ in range(72)]
    statistics = Bleu("en").statistics(lines[:60], np.arange(60) // 5, [lines[60:]])
    features, visits = generator.normal(size=(60, 3)).astype(np.float32), generator.integers(12, size=80)

    def gain(row):
        return row[1] * math.exp(min(0, 1 - row[1] / row[0]) + np.log(row[2:6] / row[6:]).mean())

    weights, background, history = np.zeros(3), np.ones(10), []
    for segment in visits:
        rows, values = statistics[5 * segment :][:5], features[5 * segment :][:5]
        gains = np.array([gain(row + background) for row in rows])
        hope, fear = (values @ weights + gains).argmax(), (values @ weights - gains).argmax()
        if gains[hope] > gains[fear]:
            difference = values[hope] - values[fear]
            if (loss := gains[hope] - gains[fear] - weights @ difference) > 0:
                weights = weights + min(0.1, loss / (difference @ difference)) * difference
                history.append(weights)
            background = DECAY * background + rows[hope]
    assert len(history) > 40
    found = run(features, statistics, range(0, 61, 5), visits, [0, 0, 0], 0.1)
    assert found == pytest.approx(np.mean(history, axis=0), abs=1e-4)
