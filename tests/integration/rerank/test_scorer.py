import json

import numpy as np
import pytest
import tiny_models

from marian_wmt import Hardware, UserError, apply_reranker, load, tune_reranker
from marian_wmt.corpus.text import write_lines
from marian_wmt.model.engines import EngineOptions
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.scorer import ModelScorer
from marian_wmt.rerank.systems import open_outputs

ONE = Hardware(1)


def scores(model, engine, sources, targets):
    return np.array(ModelScorer(model, EngineOptions(ONE, engine)).score(sources, targets))


@pytest.mark.parametrize("variant", [None, "right-to-left"])
def test_both_engines_give_the_decoders_scores(variant):
    model = ModelFolder.open(tiny_models.model(variant))
    sources = tiny_models.sentences(8)[0]
    best = [found[0] for found in load(model, hardware=ONE, engine="marian").n_best(sources, 2)]
    odd = [
        ("", "Dog."),
        ("Pes.", ""),
        ("Pes.", "a ||| b </s> <BT>"),
        ("Pes " * 1200, "dog " * 1200),
        ("Pes.", "Dog."),
    ]
    pairs = [*zip(sources, (entry.text for entry in best), strict=True), *odd]
    fast, marian = (scores(model, engine, *zip(*pairs, strict=True)) for engine in ("auto", "marian"))
    assert fast == pytest.approx(marian, rel=1e-3, abs=1e-3)
    assert fast[:8, 0] == pytest.approx([entry.log_probabilities[0] for entry in best], abs=1e-3)
    assert (fast[9, 1], fast[11, 1]) == (1, 1001)


def test_a_model_scores_with_its_own_tags(tmp_path):
    folder = tiny_models.copy(tiny_models.model(), tmp_path / "loud")
    record = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(record | {"target_tags": [tiny_models.LOUD]}))
    for path, winner in ((tiny_models.model(), 0), (folder, 1)):
        assert scores(ModelFolder.open(path), "auto", ["Pes."] * 2, ["Dog.", "Dog!"])[:, 0].argmax() == winner


@pytest.mark.parametrize("more", [{}, {"alignment": "hard"}, {"alignment": "soft", "word-scores": True}])
def test_marians_own_lists_are_read(tmp_path, more):
    folder = tiny_models.model()
    write_lines(tmp_path / "source", ["Pes kočka.", "", "Ryba."])
    options = {"models": [str(folder / "model.npz")], "vocabs": [str(folder / "vocab.spm")] * 2}
    options |= {"input": ["source"], "n-best": True, "beam-size": 3, "cpu-threads": 1, "workspace": 32}
    listed = tiny_models.run_marian("decode", options | more, tmp_path)
    [system], [output] = open_outputs([listed.split("\n")])
    assert system.scores == ("F0", "total")
    assert [(r.texts[0], len(r.texts)) for r in output.rankings] == [("Dog cat.", 3), ("", 3), ("Fish.", 3)]


def test_a_model_picks_among_outputs_and_may_not_be_exchanged(tmp_path):
    folder = tiny_models.copy(tiny_models.model(), tmp_path / "here" / "model")
    sources, right = tiny_models.sentences(60)
    wrong = tiny_models.sentences(60, seed=5)[1]
    outputs = [
        [pair[(n + side) % 2] for n, pair in enumerate(zip(right, wrong, strict=True))] for side in (0, 1)
    ]
    weights = tune_reranker(outputs, sources, [right], "cs-en", models=[folder], features=["models"])
    weights.save(tmp_path / "here" / "weights")
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert list(apply_reranker(outputs, sources, moved / "weights")) == right
    (moved / "model" / "model.npz").write_bytes(
        (tiny_models.model("right-to-left") / "model.npz").read_bytes()
    )
    with pytest.raises(UserError, match="no longer what the feature 'models:model' was tuned with"):
        apply_reranker(outputs, sources, moved / "weights")
    with pytest.raises(UserError, match="translates cs-en, not en-cs"):
        tune_reranker(outputs, sources, [right], "cs-en", reverse_models=[tiny_models.model()])
