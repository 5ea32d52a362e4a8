"""The lists and scores that release 0.3.0 stored give today's steps the results that they gave then."""

import pytest
from stored_runs import RELEASE, recipe, unpack

from marian_wmt import Hardware
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job
from marian_wmt.corpus.text import read_lines
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.rerank.weights import RerankerWeights


def test_stored_lists_and_scores_tune_and_choose_as_before(tmp_path, monkeypatch):
    plan = Experiment(recipe(RELEASE), out=unpack(RELEASE, tmp_path)).plan
    monkeypatch.delattr("marian_wmt.model.network.load_decoder")
    monkeypatch.delattr("marian_wmt.model.scorer.ModelScorer.score")
    nodes = [node for node in plan.nodes.values() if node.step.kind in ("rerank", "apply_reranker")]
    for node in nodes:
        (folder := tmp_path / node.name).mkdir()
        whole_lines = {"without": ("all",)} if node.step.kind == "apply_reranker" else {}  # as 0.3.0 had them
        node.step.model_copy(update=whole_lines).run(Job(folder, Hardware(1), ProgressWriter(folder)))
    tuning, *choosing = ((node.folder, tmp_path / node.name) for node in nodes)
    before, now = (RerankerWeights.load(folder / "model" / "reranker.json") for folder in tuning)
    assert now.weights == pytest.approx(before.weights)
    assert (now.baseline, now.margin) == (before.baseline, pytest.approx(before.margin))
    assert len(choosing) == 2
    for stored, redone in choosing:
        assert list(read_lines(redone / "en.gz")) == list(read_lines(stored / "en.gz"))
