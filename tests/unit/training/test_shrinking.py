"""A student's shape and initial weights follow from its teacher's."""

import numpy as np
import pytest

from marian_wmt.steps.decoding.teach import closest
from marian_wmt.training.shrinking import shrunk_shape, shrunk_weights, why_not_shrinkable

LIMITS = {
    "dim-emb": 192,
    "enc-depth": 3,
    "dec-depth": 1,
    "transformer-dim-ffn": 384,
    "transformer-decoder-dim-ffn": 192,
}
TEACHER = {"type": "transformer", "dim-emb": 128, "enc-depth": 2, "dec-depth": 2, "transformer-dim-ffn": 512}


def test_a_student_keeps_the_width_and_is_nowhere_larger_than_its_teacher():
    expected = {"dec-depth": 1, "transformer-dim-ffn": 256, "transformer-decoder-dim-ffn": 128}
    assert shrunk_shape(TEACHER, LIMITS) == TEACHER | expected
    slim = TEACHER | {"transformer-dim-ffn": 64}
    assert shrunk_shape(slim, LIMITS) == slim | {"dec-depth": 1, "transformer-decoder-dim-ffn": 64}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"dim-emb": 288}, None),
        ({"dim-emb": 512}, "512 dimensions"),
        ({"type": "s2s"}, "type: s2s"),
        ({"right-left": True}, "right-left"),
        ({"transformer-postprocess": "dh"}, "postprocess"),
        ({"transformer-preprocess": "n", "transformer-postprocess": "da"}, "pre-norm"),
    ],
)
def test_only_plain_transformers_of_a_like_width_are_shrunk(change, reason):
    found = why_not_shrinkable(TEACHER | change, LIMITS)
    assert reason in found if reason else found is None


def test_each_layer_is_the_first_of_its_run_with_the_last_ones_norm_and_its_strongest_units():
    teacher = {"dim-emb": 2, "enc-depth": 11, "dec-depth": 1, "transformer-dim-ffn": 4}
    student = teacher | {"enc-depth": 2, "transformer-dim-ffn": 2, "transformer-decoder-dim-ffn": 1}
    tensors = {"Wemb": np.ones((5, 2))}
    for layer in [*(f"encoder_l{number}" for number in range(1, 12)), "decoder_l1"]:
        number = int(layer.rpartition("l")[2])
        tensors |= {f"{layer}_{part}": np.full((1, 2), number) for part in ("self_Wq", "ffn_ffn_ln_scale")}
        tensors[f"{layer}_ffn_W1"] = np.tile([9.0, 2, 1, -3], (2, 1))
        tensors[f"{layer}_ffn_b1"] = np.arange(4.0)[None]
        tensors[f"{layer}_ffn_W2"] = np.tile([[0.0], [1], [1], [1]], (1, 2))

    shrunk = shrunk_weights(tensors, teacher, student)

    assert len(shrunk) == 1 + 3 * 5 and shrunk["Wemb"] is tensors["Wemb"]
    assert [shrunk[f"encoder_l{number}_self_Wq"][0, 0] for number in (1, 2)] == [1, 6]
    assert [shrunk[f"encoder_l{number}_ffn_ffn_ln_scale"][0, 0] for number in (1, 2)] == [5, 11]
    assert shrunk["encoder_l2_ffn_b1"].tolist() == [[1, 3]]
    assert shrunk["encoder_l2_ffn_W1"].tolist() == [[2, -3]] * 2
    assert shrunk["decoder_l1_ffn_b1"].tolist() == [[3]] and shrunk["decoder_l1_ffn_W2"].shape == (1, 2)


def test_the_reference_chooses_among_the_translations_and_the_teacher_breaks_ties():
    lists = [["A dog walks.", "A dog runs fast.", "A dog runs."], [""], ["Red", "Blue"]]
    assert closest(lists, ["A dog runs.", "Nothing.", "Green"], "en") == [2, 0, 0]
