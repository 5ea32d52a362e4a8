import random
from collections import Counter

from marian_wmt.document.sequences import sequences


def joined(rows, max_characters=3000, max_subwords=750):
    tally = Counter()
    encoders = [lambda lines: [line.split() for line in lines]] * 2
    return list(sequences(rows, encoders, max_characters, max_subwords, 1, tally)), tally


def test_sequences_keep_their_documents_and_both_limits_on_both_sides():
    generator = random.Random(1)
    words = [generator.choices(["x", "long" * 5], k=2) for _ in range(20)]
    rows = [
        (*(f"{n} " + " ".join([word] * generator.randint(1, 9)) for word in words[n // 100]), f"d{n // 50}")
        for n in range(2000)
    ]
    pairs, tally = joined(rows, 400, 60)
    for side in (0, 1):
        assert [part for pair in pairs for part in pair[side].split(" ¬ ")] == [row[side] for row in rows]
        assert 380 < max(len(pair[side]) for pair in pairs) <= 400
        assert 55 < max(len(pair[side].split()) for pair in pairs) <= 60
    assert all(len({int(part.split()[0]) // 50 for part in source.split(" ¬ ")}) == 1 for source, _ in pairs)
    lengths = Counter(source.count("¬") + 1 for source, _ in pairs)
    assert all(lengths[length] for length in range(1, 8))
    assert lengths[1] == tally["single"] > len(pairs) / 3


def test_lines_without_an_id_stand_alone_and_a_separator_is_escaped():
    assert joined([("¬a", "¬b", "")] * 30)[0] == [("⌐a", "⌐b")] * 30


def test_an_unusable_pair_is_dropped_and_not_bridged():
    pairs, tally = joined(
        [("a" * 20, "b", "d"), ("a", " ", "d"), ("c", "d", "d"), ("a", "b" * 21, "d")] * 9, 20
    )
    assert pairs == [("a" * 20, "b"), ("c", "d")] * 9
    assert tally["dropped"] == 18
