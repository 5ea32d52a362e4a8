from marian_wmt.corpus.sampling import sample, shuffled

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


def test_a_corpus_larger_than_memory_is_shuffled_through_the_disk_to_the_same_order(tmp_path):
    in_memory = list(shuffled(LINES, 1, tmp_path))
    assert sorted(in_memory) == sorted(LINES)
    assert 0.4 < len(set(in_memory[:2500]) & set(LINES[:2500])) / 2500 < 0.6
    assert list(shuffled(LINES, 1, tmp_path, memory=2000)) == in_memory
    assert list(tmp_path.iterdir()) == []
