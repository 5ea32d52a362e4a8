import pytest

from marian_wmt.corpus.cleaning import Cleaner, Limits
from marian_wmt.corpus.rows import read_rows

GOOD = ("Pes  spí.".encode(), b"The dog sleeps. ")


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ((b"k\xf9\xf2", b"horse"), "encoding"),
        ((b"p\0e\0s\0", b"dog"), "encoding"),
        ((b"pes", b" \t"), "empty"),
        (("\u00a0".encode(), b"dog"), "empty"),
        ((b"a " * 201, b"b " * 200), "length"),
        ((b"a" * 1601, b"b" * 1600), "length"),
        ((b"Ano.", b"Yes, and here is a whole lot more that nobody ever said."), "ratio"),
        ((b"Jina veta.", b"the cat sits , too"), "overlap"),
        (("Kočka sedí".encode(), b"Something else."), "overlap"),
        (("Pes spí.".encode(), b"The dog sleeps."), "duplicate"),
    ],
)
def test_each_filter_drops_the_whole_pair_and_counts_it(row, fault):
    cleaner = Cleaner(("cs", "en"), Limits(), {"cs": ["Kočka sedí."], "en": ["The cat sits, too!", "..."]})
    kept = [GOOD, (b"Ne.", b"No, I do not."), ("Pes spí.".encode(), b"A dog is asleep."), (b"?", b"?")]
    assert list(cleaner.clean([kept[0], row, *kept[1:]])) == kept
    assert {name: count for name, count in cleaner.tally.removed.items() if count} == {fault: 1}
    assert cleaner.tally.read == 5
    assert list(cleaner.tally.examples) == [fault]


@pytest.mark.parametrize(("corpus", "source"), [("multi30k", "cs"), ("tanaka-ja-en", "ja")])
def test_real_pairs_pass_the_length_and_ratio_filters(shared_data, corpus, source):
    cleaner = Cleaner((source, "en"), Limits(), {})
    list(cleaner.clean(read_rows([shared_data / corpus / f"train.{side}.gz" for side in (source, "en")])))
    assert cleaner.tally.removed["length"] + cleaner.tally.removed["ratio"] < cleaner.tally.read / 500
