import random
import tracemalloc

import pytest
from planned import experiment, write_corpora
from small_runs import run_in_process

from marian_wmt.corpus.rows import sample, sample_documents, shuffled

LINES = [b"line\t%d" % n for n in range(5000)]


def test_samples_are_exact_ordered_spread_and_nested():
    small, large = (list(sample(range(10_000), 10_000, size, seed=3)) for size in (500, 2000))
    assert (len(small), len(large)) == (500, 2000)
    assert small == sorted(small)
    assert set(small) < set(large)
    assert 200 < sum(n < 5000 for n in small) < 300
    assert small != list(sample(range(10_000), 10_000, 500, seed=4))


def test_a_sample_larger_than_the_corpus_is_the_corpus():
    assert list(sample(range(5), 5, 100, seed=1)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("lines", "share", "kept"), [(100, 1, 9), (100, 0.5, 5), (3, 0.5, 3), (100, 0.01, 1)]
)
def test_the_step_keeps_at_most_its_lines_and_its_share(tmp_path, lines, share, kept):
    step = f"{{do: sample, data: dev, lines: {lines}, share: {share}}}"
    (recipe := tmp_path / "r.yml").write_text(f"source: cs\ntarget: en\nsteps: {{some: {step}}}")
    done = run_in_process(
        experiment(recipe=recipe, data=write_corpora(tmp_path / "data"), out=tmp_path / "run")
    )
    assert done["some"].facts["lines"] == kept


def test_a_corpus_larger_than_memory_is_shuffled_through_the_disk_to_the_same_order(tmp_path):
    in_memory = list(shuffled(LINES, 1, tmp_path))
    assert sorted(in_memory) == sorted(LINES)
    assert 0.4 < len(set(in_memory[:2500]) & set(LINES[:2500])) / 2500 < 0.6
    assert list(shuffled(LINES, 1, tmp_path, memory=2000)) == in_memory
    assert list(tmp_path.iterdir()) == []


def test_the_order_is_that_of_the_seeded_keys_whatever_the_lines_hold(tmp_path):
    lines = [*LINES, b"", b"a\rb", b"\xff\x00"]
    bits = random.Random(7).getrandbits
    assert list(shuffled(lines, 7, tmp_path, memory=50_000)) == sorted(lines, key=lambda line: bits(48))
    assert list(shuffled([], 7, tmp_path)) == []


def test_short_lines_too_stay_within_the_memory_bound(tmp_path):
    tracemalloc.start()
    count = sum(1 for _ in shuffled((b"%d" % n for n in range(60_000)), 1, tmp_path, memory=1 << 20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 60_000
    assert peak < 1.3 * (1 << 20)


def test_a_sample_of_documents_cuts_none_and_is_nested():
    ids = [name for n in range(300) for name in [b"%d" % n if n % 5 else b""] * (1 + n % 7)]
    small, large, whole = (list(sample_documents(ids, size, seed=2)) for size in (200, 600, 9999))
    assert (200 - 7 < sum(small) <= 200, 600 - 7 < sum(large) <= 600, all(whole)) == (True, True, True)
    assert all(in_large for in_small, in_large in zip(small, large, strict=True) if in_small)
    taken, left = ({name for name, kept in zip(ids, large, strict=True) if kept == side} for side in (1, 0))
    assert taken & left == {b""}
