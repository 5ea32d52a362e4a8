import random
from collections import Counter
from itertools import groupby

import pytest

from marian_wmt.training import blocks
from marian_wmt.training.blocks import AUTHENTIC


@pytest.mark.parametrize("seed", range(200))
def test_every_block_is_whole_windows_and_long_enough_and_no_line_is_left_out(seed):
    chance = random.Random(seed)
    kinds = [AUTHENTIC, "back", "forward"][: chance.choice([2, 3])]
    lines = {kind: chance.randint(1, 3000) for kind in kinds}
    least = {kind: chance.randint(1, 400) for kind in kinds}
    window = chance.randint(1, 50)
    layout = blocks.lay_out(lines, least, window)
    assert all(count % window == 0 and count >= least[kind] for kind, count in layout)
    assert [kind == AUTHENTIC for kind, _ in layout] == [False, True] * (len(layout) // 2)

    every = [(kind, line) for kind in kinds for line in range(lines[kind])]
    rows = list(blocks.in_turns(layout, lines, lambda: iter(every)))
    assert [(kind, len(list(block))) for kind, block in groupby(kind for kind, _ in rows)] == layout
    times = Counter(rows)
    for kind in kinds:
        repeats = {times[kind, line] for line in range(lines[kind])}
        assert min(repeats) >= max(1, max(repeats) - 1)


def test_data_that_fills_its_blocks_is_seen_once():
    lines = {AUTHENTIC: 6100, "back": 5100, "forward": 7600}
    layout = blocks.lay_out(lines, dict.fromkeys(lines, 1000), 100)
    assert [kind for kind, _ in layout] == ["back", AUTHENTIC, "forward", AUTHENTIC] * 3
    assert {kind: sum(count for k, count in layout if k == kind) for kind in lines} == lines


def test_blocks_are_placed_among_the_updates_over_several_epochs():
    seen = {10: 100, 20: 200, 30: 250, 40: 300, 50: 400}
    spans = blocks.spans([("back", 200), (AUTHENTIC, 100)], seen, 53)
    assert spans == [("back", 0, 20), (AUTHENTIC, 20, 40), ("back", 40, 53)]
    assert blocks.mix([20, 30, 40, 50, 53], spans) == {"back": 3, AUTHENTIC: 2}
    assert blocks.spans([("back", 200), (AUTHENTIC, 100)], {}, 3) == [("back", 0, 3)]
