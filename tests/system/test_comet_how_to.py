"""The how-to page about COMET works as printed, with tiny models in place of the published ones."""

import pytest
from manual import follow
from tiny_comet import tiny_comet

from marian_wmt.corpus.text import write_lines
from marian_wmt.scoring.comet_model import CometModel

TEXTS = {
    "test.cs": ["Pes běží.", "Muž vidí psa.", "Dítě čte."],
    "test.en": ["The dog runs.", "A man sees the dog.", "A child reads."],
    "old.en": ["Dog run.", "Man dog.", "A child."],
    "new.en": ["A dog runs.", "A man sees a dog.", "The child reads."],
}


def test_score_with_comet(tmp_path):
    for name, lines in TEXTS.items():
        write_lines(tmp_path / name, lines)
    tiny_comet(tmp_path / "comet", "comet")
    kiwi = CometModel.open(tiny_comet(tmp_path / "kiwi", "comet-unified"))
    transcript = follow(
        "score-with-comet", tmp_path, {"wmt22-comet-da": "comet", "wmt22-cometkiwi-da": "kiwi"}
    )
    scores = kiwi.score(TEXTS["test.cs"], TEXTS["new.en"])
    table = transcript.of("--metrics comet").stdout
    [row] = [line.split() for line in table.splitlines() if line.startswith("new.en")]
    assert float(row[1]) == pytest.approx(100 * scores.mean(), abs=0.006)
    assert "nrefs:0|type:comet-unified" in table
    assert transcript.of("Worst").stdout == f"Worst: {TEXTS['new.en'][scores.argmin()]}\n"
