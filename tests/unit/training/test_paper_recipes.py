"""The `wmt` presets hold the papers' numbers, and plan with no data, GPU or network."""

import re
from collections import Counter
from functools import cache

import pytest
import yaml

from marian_wmt.cli import listings
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.recipe import catalog
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.recipe.extending import RecipeFile

RECIPES = list(catalog.built_in(catalog.RECIPES))
NICT = ["en-pl-nict", "pl-en-nict", "ja-en-nict"]
BASE = {"dim-emb": 512, "transformer-dim-ffn": 2048, "transformer-heads": 8, "enc-depth": 6, "dec-depth": 6}
BIG = BASE | {"dim-emb": 1024, "transformer-dim-ffn": 4096, "transformer-heads": 16}
NICT_COMMON = {
    "transformer-ffn-activation": "relu",
    "optimizer-params": [0.9, 0.98, 1e-9],
    "label-smoothing": 0.1,
    "max-length": 120,
}
NICT_MARIAN = NICT_COMMON | {
    "transformer-dropout": 0.1,
    "mini-batch-fit": True,
    "learn-rate": 3e-4,
    "lr-warmup": 16_000,
    "lr-decay-inv-sqrt": [16_000],
    "valid-freq": "5000u",
    "early-stopping": 5,
}
NICT_FAIRSEQ = NICT_COMMON | {
    "learn-rate": 5e-4,
    "lr-warmup": 4000,
    "lr-warmup-start-rate": 1.7e-7,
    "lr-decay-inv-sqrt": [4000],
    "tied-embeddings": True,
    "tied-embeddings-all": False,
}
FAIRSEQ_BASE = (
    NICT_FAIRSEQ | BASE | {"transformer-dropout": 0.1, "mini-batch-words": 2 * 12_000, "after": "200e"}
)
FAIRSEQ_BIG = NICT_FAIRSEQ | BIG | {"transformer-dropout": 0.3, "mini-batch-words": 8 * 8000, "after": "100e"}


@cache
def experiment(name, preset="wmt"):
    return Experiment(name, preset=preset, hardware=Hardware(2))


def steps(name):
    return {node.name: node.step for node in experiment(name).plan.nodes.values()}


def gpus(count):
    return Hardware(8, tuple(Gpu(str(n), "V100", 32_000, 7.0) for n in range(count)))


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_has_the_five_presets_and_an_estimate_of_its_disk(name):
    presets = RecipeFile.read(name).presets
    assert list(presets) == ["demo", "cpu", "medium", "gpu", "wmt"]
    assert re.search(r"take about [\d.]+ [GT]B of disk", listings.plan(experiment(name)))


@pytest.mark.parametrize("name", RECIPES)
def test_an_update_is_as_large_on_one_gpu_as_on_eight(name):
    for step in (step for step in steps(name).values() if step.kind == "train"):
        one, eight = (yaml.safe_load(step.preview(gpus(count))) for count in (1, 8))
        if one.get("mini-batch-fit"):
            assert one["optimizer-delay"] == 8 * eight["optimizer-delay"]
        else:  # Marian splits a fixed batch
            assert one["mini-batch-words"] == eight["mini-batch-words"]


def test_cuni_trains_big_for_one_epoch_of_czengs_three_parts_in_tagged_blocks():
    plan = steps("en-cs-cuni")
    assert [name for name, step in plan.items() if step.kind == "train"] == ["cuni"]
    expected = BIG | {"max-length": 150, "optimizer-delay": 8, "mini-batch-fit": True, "after": "1e"}
    assert expected.items() <= plan["cuni"].options.items()
    mix = plan["mix"]
    parts = (mix.authentic, mix.back_translated, mix.forward_translated)
    assert [round(part.expected_lines / 1e6) for part in parts] == [61, 51, 76]
    assert [part.synthetic for part in parts] == [None, "en", "cs"]
    assert (mix.tags, mix.tag_source, mix.tag_target, mix.order) == ("authenticity", True, False, "blocks")
    assert (plan["vocab"].size, plan["final"].average, plan["final"].point) == (32_000, 8, "last")
    assert plan["report"].paper["final"]["test"] == 20.1


def test_the_cuni_grid_has_8_trainings_and_32_systems_each_with_its_published_score():
    plan = steps("en-cs-cuni-grid")
    kinds = Counter(step.kind for step in plan.values())
    assert (kinds["train"], kinds["checkpoint"], kinds["subwords"]) == (8, 32, 1)
    report = plan["report"]
    assert len(report.grid) == 32
    assert all("wmt15_16_18" in report.paper[name] for name in report.grid)
    assert sum("test" in report.paper[name] for name in report.grid) == 7
    assert plan["report.choice"].dev.name == "dev"


@pytest.mark.parametrize(("name", "lines"), [("en-cs-doc", 51e6), ("cs-en-doc", 76e6)])
def test_the_document_systems_have_12_encoder_layers_and_long_sequences(name, lines):
    plan = steps(name)
    assert (BIG | {"enc-depth": 12, "after": "700000u"}).items() <= plan["cuni"].options.items()
    assert (plan["sequences"].max_characters, plan["sequences"].max_subwords) == (3000, 750)
    assert plan["cuni"].options["max-length"] > 750
    assert (plan["mix"].forward_translated, plan["mix"].order, plan["final"].average) == (None, "blocks", 8)
    assert plan["back_sequences"].data.expected_lines == pytest.approx(lines, rel=0.01)


@pytest.mark.parametrize("name", NICT)
def test_nicts_systems_have_the_papers_settings(name):
    plan = steps(name)
    highway = {"transformer-postprocess": "dh", "transformer-depth-scaling": True}
    expected = {
        "baseline": (NICT_MARIAN | BASE, 12, 1.0),
        "tbt_half": (NICT_MARIAN | BASE, 12, 1.0),
        "marian_big_bt": (NICT_MARIAN | BIG, 12, 1.0),
        "fairseq_base": (FAIRSEQ_BASE, 4, 0.6),
        "highway": (FAIRSEQ_BASE | highway, 4, 0.6),
        "fairseq_big_tbt": (FAIRSEQ_BIG, 4, 0.6),
        "reverse": (FAIRSEQ_BIG, 4, 0.6),
    }
    for system, (options, beam, normalize) in expected.items():
        training = plan[f"fit_{system}"]
        assert options.items() <= training.options.items(), system
        assert (training.options["valid-metrics"][0], training.init) == ("ce-mean-words", None)
        assert (plan[system].beam, plan[system].normalize, plan[system].point) == (beam, normalize, "best")
    sizes = [plan[step].lines for step in ("back_quarter", "back_half", "target_sample")]
    assert sizes == [12_500_000, 25_000_000, 50_000_000]
    assert [plan[f"mined_{level}"].threshold for level in ("low", "middle", "high")] == [1.0, 1.0025, 1.05]
    assert (plan["clean"].language_id, plan["vocab"].size) == ("strict", 32_000)
    assert (len(plan["final"].systems), plan["final"].n_best) == (12, 100)
    assert plan["report"].paper.keys() <= plan["report"].systems.keys()
    assert len(plan["report"].paper) == (15 if name == "ja-en-nict" else 24)


def test_a_users_own_corpus_replaces_the_presets(tmp_path):
    for name in ("a.cs", "a.en"):
        (tmp_path / name).write_text("text\n")
    (tmp_path / "r.yml").write_text(
        "extends: cs-en-tbt\ndata:\n  train: {cs: a.cs, en: a.en}\n  mono: {en: a.en}"
    )
    plan = steps(str(tmp_path / "r.yml"))
    assert [plan[name].parts[0][-1].path.name for name in ("train", "mono.en")] == ["a.en", "a.en"]


@pytest.mark.parametrize("name", ["en-cs-doc", "cs-en-doc"])
def test_the_document_systems_average_the_last_8_checkpoints_as_the_paper_does(name):
    assert (steps(name)["final"].average, steps(name)["final"].point) == (8, "last")


def test_nicts_monolingual_data_has_polish_europarl_and_the_whole_common_crawl_on_disk():
    sets = {step.id: step for step in steps("en-pl-nict").values() if step.kind == "read_mtdata"}
    assert "Statmt-europarl-10-pol" in sets
    sets = {step.id: step for step in steps("pl-en-nict").values() if step.kind == "read_mtdata"}
    assert sets["Statmt-commoncrawl-wmt22-eng"].output().expected_bytes > 140e9
    assert sum(name.startswith("Statmt-news_crawl") and name.endswith("eng") for name in sets) == 13


@pytest.mark.parametrize("name", ["en-cs-cuni", "en-cs-doc", "cs-en-doc"])
def test_cunis_fixer_allows_no_rounding(name):
    assert steps(name)["fixed"].tolerance == 0
