import math
import random

from marian_wmt.engine.marian.training_log import EpochEnd, Update, Validation, curves, parse

TIME = "[2027-01-01 22:45:14] "


def test_every_form_of_line():
    summed = (
        "Ep. 1 : Up. 5 : Sen. 1,250 : Cost 3.39 * 220 @ 58 after 220 : Time 0.04s : 6211.06 words/s : gNorm 2"
    )
    assert parse(TIME + summed) == Update(1, 5, 1250, 3.39, 6211.06)
    assert parse(f"{TIME}{summed} : L.r. 5.0000e-03").learning_rate == 0.005
    assert math.isnan(parse(TIME + "Ep. 2 : Up. 9 : Sen. 1 : Cost -nan : Time 0.4s : 8.0 words/s").cost)
    stalled = "[valid] Ep. 1 : Up. 20 : bleu : 0 : stalled 1 times (last best: 0)"
    assert parse(TIME + stalled) == Validation(20, "bleu", 0)
    assert parse(TIME + "Seen 29,000 samples") == EpochEnd(29_000)
    assert parse(TIME + "[config] after: 10e") is None


def test_a_resumed_run_replaces_the_points_that_it_repeats():
    lines = [f"[valid] Ep. 1 : Up. {u} : bleu : {b} : new best" for u, b in [(1, 5), (2, 6), (2, 7), (3, 8)]]
    assert curves(lines) == {"bleu": [(1, 5), (2, 7), (3, 8)]}


def test_a_line_cut_by_a_full_disk_never_crashes():
    chance = random.Random(1)
    lines = [
        TIME + "[valid] Ep. 1 : Up. 20 : ce-mean-words : 1.5e-05 : new best",
        TIME + "Ep. 1 : Up. 10 : Sen. 100 : Cost 2.98606730 : Time 0.44s : 860.80 words/s",
    ]
    for _ in range(2000):
        cut, following = chance.choice(lines), chance.choice(["", "Resuming from update 5", *lines])
        found = curves([cut[: chance.randrange(len(cut))] + following])
        assert found.keys() <= {"cost", "ce-mean-words"}
