"""A member's lists, and the reranked model that release 0.3.0 stored, on the real engines."""

from collections import Counter

import numpy as np
import pytest
import tiny_models
from sacrebleu import corpus_bleu
from small_runs import step_folder
from stored_runs import RELEASE, unpack

import marian_wmt
from marian_wmt import Hardware, Search
from marian_wmt.corpus.text import read_lines
from marian_wmt.model.engines import EngineOptions
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.network import Network
from marian_wmt.model.scorer import ModelScorer
from marian_wmt.rerank.members import Member
from marian_wmt.rerank.pool import Pool, Ranking, SegmentLists
from marian_wmt.rerank.scoring_model import ScoringModel

ONE = Hardware(1)
SOURCES = tiny_models.sentences(12)[0]


def member(variant=None, engine="auto"):
    ensemble = ModelEnsemble([ModelFolder.open(tiny_models.model(variant))])
    return Member(Network(ensemble, EngineOptions(ONE, engine)), ensemble)


@pytest.fixture
def work(monkeypatch):
    """Counts the searches by their beam, and the pairs that are scored."""
    counts, translate, score = Counter(), Network.translate, ModelScorer.score
    monkeypatch.setattr(
        Network,
        "translate",
        lambda self, lines, call: counts.update([call.search.beam]) or translate(self, lines, call),
    )
    monkeypatch.setattr(
        ModelScorer,
        "score",
        lambda self, sources, targets: counts.update(pairs=len(sources)) or score(self, sources, targets),
    )
    return counts


@pytest.mark.parametrize(
    ("variant", "engine"),
    [(None, "auto"), ("right-to-left", "auto"), (None, "ctranslate2"), (None, "marian")],
)
def test_a_search_gives_the_scores_that_the_scorer_would(variant, engine):
    rankings = list(member(variant, engine).rankings(SOURCES, 6, Search()))
    scorer = ModelScorer(ModelFolder.open(tiny_models.model(variant)), EngineOptions(ONE, engine), True)
    scored = scorer.score(SOURCES, [ranking.texts[0] for ranking in rankings])
    assert np.array([r.model_scores[0] for r in rankings]) == pytest.approx(np.array(scored), abs=2e-3)


def test_a_member_searches_once_unless_its_list_is_wide(work):
    beam = ModelFolder.open(tiny_models.model()).beam
    pruned, full = (list(member().rankings(SOURCES, beam + 2, Search(margin=m))) for m in (None, 1000))
    assert work == {beam + 2: 2}
    assert all(ranking.texts[:beam] == ranking.texts[beam : 2 * beam] for ranking in full)
    assert [ranking.texts[0] for ranking in pruned] == [ranking.texts[0] for ranking in full]
    assert sum(len(r.texts) for r in pruned) < sum(len(r.texts) for r in full) == 12 * (2 * beam + 2)
    work.clear()
    wide = list(member().rankings(SOURCES, 4 * beam + 1, Search()))
    assert work == {beam: 1, 4 * beam + 1: 1}
    assert [r.texts[0] for r in wide] == marian_wmt.load(tiny_models.model(), hardware=ONE).translate(SOURCES)


@pytest.mark.parametrize("engine", ["auto", "ctranslate2", "marian"])
def test_no_engine_lists_what_is_far_behind(engine):
    """This model is sure of its translations, so that a full list of six would hold little else."""
    rankings = list(member(engine=engine).rankings(SOURCES, 6, Search()))
    assert all(best[0] - log < 5 for best, *rest in (r.model_scores for r in rankings) for log, _ in rest)
    assert all(len(set(ranking.texts)) < 6 for ranking in rankings)


def test_a_line_without_stored_scores_leaves_the_others_theirs(work):
    stored = SegmentLists("Pes.", [Ranking(["Dog.", "Cat."])], {"models:m": np.array([[-7.0, 3], [-8.0, 3]])})
    model = ScoringModel("models:m", ModelFolder.open(tiny_models.model()), None, EngineOptions(ONE))
    *kept, new = model.scores(Pool([stored, SegmentLists("Voda.", [Ranking(["Water."])])]))[:, 0]
    assert (kept, work["pairs"]) == ([-7, -8], 1) and -2 < new < 0


def test_scores_under_other_tags_are_not_reused():
    [ranking] = member().rankings(["Pes."], 6, Search(target_tags=tiny_models.LOUD))
    assert ranking.texts[0] == "Dog!" and not ranking.model_scores


@pytest.mark.filterwarnings("ignore:.*blank translation")
@pytest.mark.parametrize("engine", ["auto", "marian"])
def test_a_stored_reranker_scores_few_candidates_and_keeps_its_quality(tmp_path, work, engine):
    """In Marian, this model's lists hold blanks, which must not win by their scores from the search."""
    run = unpack(RELEASE, tmp_path)
    sources, references = (list(read_lines(step_folder(run, "dev") / f"{side}.gz")) for side in ("cs", "en"))
    model, bleu, pairs = step_folder(run, "reranker") / "model", {}, {}
    for way, options in {"fast": {}, "exact": {"exact": True}, "single": {"rerank": False}}.items():
        translator = marian_wmt.load(model, hardware=ONE, engine=engine, **options)
        bleu[way] = corpus_bleu(translator.translate(sources), [references]).score
        pairs[way] = work.pop("pairs", 0)
    assert 0 < pairs["fast"] < pairs["exact"] / 3
    assert bleu["fast"] - bleu["single"] > 0.8 * (bleu["exact"] - bleu["single"]) > 0, bleu
