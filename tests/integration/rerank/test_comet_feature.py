"""A reference-free COMET model as a feature of the reranker."""

import pytest
import tiny_models
from tiny_comet import tiny_comet

from marian_wmt import UserError, apply_reranker, tune_reranker
from marian_wmt.scoring.comet_model import CometModel


def test_the_reranker_follows_a_comet_model_that_knows_and_refuses_another(tmp_path):
    """The model's weights are random, so the references are whichever candidates it prefers."""
    folder = tiny_comet(tmp_path / "comet", "comet-unified")
    (folder / "model.npz").rename(tmp_path / "blob")
    (folder / "model.npz").symlink_to(tmp_path / "blob")  # as in Hugging Face's cache
    sources, first = tiny_models.sentences(80, 1)
    second = tiny_models.sentences(80, 2)[1]
    scores = CometModel.open(folder).score(sources * 2, first + second).reshape(2, -1)
    best = [(first, second)[system][n] for n, system in enumerate(scores.argmax(axis=0))]
    dev, test = [first[:50], second[:50]], [first[50:], second[50:]]

    tuned = tune_reranker(dev, sources[:50], [best[:50]], "cs-en", features=["comet"], comet_model=folder)
    tuned.save(weights := tmp_path / "weights.json")

    assert list(apply_reranker(test, sources[50:], weights)) == best[50:] not in test
    assert {file.name for file in tuned.files} == {"model.npz", "vocab.spm"}
    tiny_comet(folder, "comet-unified", seed=1)
    with pytest.raises(UserError, match="no longer what the feature 'comet' was tuned with"):
        list(apply_reranker(test, sources[50:], weights))
    with pytest.raises(UserError, match="needs a reference"):
        tune_reranker(dev, sources[:50], [best[:50]], "cs-en", comet_model=tiny_comet(folder, "comet"))
    with pytest.raises(UserError, match="--comet-model"):
        tune_reranker(dev, sources[:50], [best[:50]], "cs-en", features=["comet"])
