"""The probe of the built-in trainer runs, and its two figures carry over to other models."""

import pytest

from marian_wmt.core.errors import UserError
from marian_wmt.engine.marian.settings import TrainingSettings
from marian_wmt.engine.trainer import speed


def model(width, encoders):
    shape = {"dim-emb": width, "transformer-dim-ffn": 2 * width, "enc-depth": encoders, "dec-depth": 2}
    return TrainingSettings(shape)


def test_the_probe_finds_that_a_wider_model_takes_longer():
    measured = speed.measure(threads=1)
    assert 0 < measured.narrow < measured.wide


def test_other_models_lie_on_the_line_through_both_figures():
    measured = speed.TrainerSpeed(narrow=72, wide=240)
    seconds = [measured.seconds_per_piece(model(*shape)) for shape in ((128, 2), (192, 3), (256, 3))]
    assert seconds == pytest.approx([72, 148, 240], abs=1)
    assert speed.TrainerSpeed(narrow=10, wide=350).seconds_per_piece(model(32, 1)) > 0


def test_smaller_batches_take_longer_for_the_same_text():
    measured = speed.TrainerSpeed(narrow=72e-6, wide=240e-6)
    small, large = (measured.seconds(model(128, 2), 10_000_000, batch) for batch in (100, 1000))
    assert 720 < large < small / 2


def test_a_probe_that_fails_is_reported():
    with pytest.raises(UserError, match=r"cannot measure the built-in trainer \(ValueError.*`minutes`"):
        speed.measure(threads=0)
