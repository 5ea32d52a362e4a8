"""A fine-tuning's choice of length and share follows dev, but not its noise."""

import random

import pytest

from marian_wmt.training.adaptation import Blend, choose_blend, fine_tuning_options

UPDATES = list(range(10, 101, 10))


def chosen(quality, noise, lines=400):
    def score(blend):
        generator = random.Random(str(blend))
        deviations = [generator.gauss(0, noise) for _ in range(lines)]
        mean = quality(blend) - sum(deviations) / lines
        return [mean + deviation for deviation in deviations]

    return choose_blend(UPDATES, 3, 0.8, score)[0]


@pytest.mark.parametrize(
    ("quality", "expected"),
    [
        (lambda blend: blend.updates[-1] * blend.share, Blend((80, 90, 100), 0.8)),
        (lambda blend: -abs(blend.updates[-1] - 40) - 50 * abs(blend.share - 0.4), Blend((20, 30, 40), 0.4)),
        (lambda blend: -20 * blend.share, Blend((80, 90, 100), 0)),
    ],
)
def test_a_clear_best_is_chosen(quality, expected):
    assert chosen(quality, noise=5) == expected


def test_a_gain_within_the_noise_of_a_small_dev_set_changes_nothing():
    assert chosen(lambda blend: -blend.share, noise=10, lines=50) == Blend((80, 90, 100), 0.8)
    assert chosen(lambda blend: -blend.share, noise=10, lines=5000).share == 0


def test_larger_models_take_smaller_steps():
    shapes = [{"dim-emb": width, "enc-depth": depth} for width, depth in ((128, 2), (512, 6), (1024, 6))]
    small, base, big = (fine_tuning_options(shape)["learn-rate"] for shape in shapes)
    assert small > 10 * base and 2e-4 > base > big > 1e-5
