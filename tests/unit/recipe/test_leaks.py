"""No line of a test set is trained on or chooses anything."""

import gzip
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import pytest
from planned import experiment, steps
from small_runs import run_in_process, step_folder, write_data

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.recipe import catalog


@pytest.fixture
def third_set(data):
    """Settings that report a third set, in all the recipes' languages."""
    for language in ("cs", "en", "pl", "ja"):
        Path(f"news.{language}").write_text(f"news {language}\n")
    return lambda *pair: [
        *(f"data.news.{code}=news.{code}" for code in pair),
        "report.sets={dev: dev, test: test, news: news}",
    ]


@pytest.mark.parametrize("recipe", catalog.built_in(catalog.RECIPES))
def test_all_that_a_recipe_learns_from_has_passed_a_clean_that_excludes_every_reported_set(
    data, third_set, recipe
):
    pair = experiment(recipe=recipe, data=data).recipe.pair
    plan = experiment(*third_set(*pair), recipe=recipe, data=data).plan
    raw = {key for key, node in plan.nodes.items() if node.name == "train" or node.name.startswith("mono.")}
    readers = [node.step for node in plan.nodes.values() if raw & set(node.needs)]
    assert readers
    for step in readers:
        assert [corpus.name for corpus in step.exclude] == ["dev", "test", "news"]


def test_a_third_sets_lines_leave_the_parallel_and_the_monolingual_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write_data(tmp_path / "data")
    czech, english, mono = (list(read_lines(data / name)) for name in ("train.cs", "train.en", "mono.en"))
    Path("news.cs").write_text(f"{czech[0]}\nNic.\n")
    Path("news.en").write_text(f"{english[0]}\n{mono[0]}\n")
    planned = experiment(
        *("data.news={cs: news.cs, en: news.en}", "report.sets={news: news}", "clean.exclude=[]"),
        data=data,
        preset="demo",
    )
    planned.plan.nodes = {key: n for key, n in planned.plan.nodes.items() if n.step.kind in ("read", "clean")}
    run_in_process(planned)
    for step, lines in (("clean", english), ("mono", mono)):
        kept = list(read_lines(step_folder(planned.folder.path, step) / "en.gz"))
        assert lines[0] not in kept and lines[1] in kept


@pytest.mark.parametrize(
    "made",
    [
        "{do: join, parts: [dev, test]}",
        "{do: sample, data: test, lines: 2}",
        "{do: translate, model: baseline_model, data: test, shards: 2}",
        "{do: clean, data: test, exclude: []}",
        "{do: join, parts: [news]}",
    ],
)
@pytest.mark.parametrize(
    "use",
    [
        ["tbt.dev=made", "tbt.marian.early-stopping=3"],
        ["tbt.dev=made", "tbt.windows=[1]"],
        ["tbt.dev=made", "final.point=best"],
        ["steps.pick={do: choose, among: {a: final}, dev: made}"],
        ["shipped=reranked", "reranked.dev=made"],
        ["shipped=reranked", "reranked.mono=made"],
        ["shipped=reranked", "reranked.parallel=made"],
        ["steps.more={do: join, parts: [clean, made]}", "tbt.data=more"],
        ["steps.mined={do: mine, parallel: made, source: mono.cs, target: mono.en}"],
        ["steps.links={do: align, data: made}"],
        ["steps.lm={do: language_model, data: made, language: en}"],
        ["vocab.data=[clean, other]", "steps.other={do: join, parts: [test]}"],
    ],
    ids=" ".join,
)
def test_what_is_made_from_a_test_set_neither_chooses_nor_teaches(data, third_set, made, use):
    with pytest.raises(UserError, match="is a test set"):
        steps(*third_set("cs", "en"), f"steps.made={made}", *use, data=data, preset="demo")


def test_a_dev_set_with_the_test_sets_lines_is_refused_however_it_is_saved(data):
    for language in ("cs", "en"):
        lines = (data / f"test.{language}").read_text().splitlines()[::-1]
        (data / f"dev.{language}").unlink()
        (data / f"dev.{language}.gz").write_bytes(gzip.compress("\r\n".join(["other", *lines]).encode()))
    with pytest.raises(UserError, match="'dev' is a test set, or holds the lines of one"):
        steps(data=data)
    with pytest.raises(UserError, match="'dev' is a test set"):
        steps("data.dev=[{sacrebleu: wmt18}, {sacrebleu: wmt21}]", preset="wmt")


def test_harmless_uses_still_plan(data, third_set):
    news = third_set("cs", "en")
    assert steps("tbt.dev=test", data=data, preset="demo")["tbt"]  # it only draws a curve
    plan = steps("steps.all={do: join, parts: [train, test]}", "clean.data=all", data=data)
    assert not plan["vocab"].data[0].is_test
    assert steps(*news[:2], "report.sets={dev2: news, test: test}", "reranked.dev=news", data=data)[
        "reranked"
    ]
    plan = steps(
        "steps.tidy={do: clean, data: test, exclude: []}", "report.sets={test: test, tidy: tidy}", data=data
    )
    assert plan["tidy"].exclude == ()
    assert "tidy" in [corpus.name for corpus in plan["clean"].exclude]


RAW = """
source: cs
target: en
steps:
  some:   {do: sample, data: train, lines: 1000}
  vocab:  {do: subwords, data: train}
  fit:    {do: train, data: some, arch: tiny, marian: {after: 2u}}
  final:  {do: checkpoint, of: fit}
  report: {do: report, systems: {final: final}}
"""


@pytest.mark.parametrize("language", ["cs", "en"])
def test_text_that_skips_clean_is_refused_before_any_learning_if_it_has_a_test_line(tmp_path, language):
    data, recipe = write_data(tmp_path / "data"), tmp_path / "raw.yml"
    recipe.write_text(RAW)
    lines = list(read_lines(data / f"train.{language}"))
    lines[6] = list(read_lines(data / f"test.{language}"))[3].upper()
    write_lines(data / f"train.{language}", lines)
    planned = experiment(recipe=recipe, data=data, out=tmp_path / "run")
    with pytest.raises(UserError, match=rf"line 7 of '\w+' \({language}\) is also in the test set 'test'"):
        planned.run(Mock())
    assert not [*planned.folder.steps.glob("vocab-*"), *planned.folder.steps.glob("fit*")]


def test_the_search_for_test_lines_changes_no_key_and_redoes_nothing(tmp_path):
    data, recipe = write_data(tmp_path / "data"), tmp_path / "raw.yml"
    recipe.write_text(RAW)
    options = {"recipe": recipe, "data": data, "out": tmp_path / "run"}
    unreported = experiment("steps.report=null", "steps.final=null", "steps.fit=null", **options)
    assert list(run_in_process(unreported)) == ["train", "some", "vocab"]
    planned = experiment(**options)
    nodes = {node.name: node for node in planned.plan.nodes.values()}
    assert nodes["some.overlap"].key in nodes["fit"].needs
    assert "vocab" not in [node.name for node in planned.pending()]
    planned.plan.nodes = {
        nodes[name].key: nodes[name] for name in ("train", "test", "train.overlap", "vocab")
    }
    assert run_in_process(planned)["train.overlap"].summary == "no line is in test"


@pytest.mark.parametrize("recipe", catalog.built_in(catalog.RECIPES))
def test_built_in_recipes_need_no_search_for_test_lines(data, recipe):
    assert "overlap" not in {step.kind for step in steps(recipe=recipe, data=data).values()}


@pytest.mark.parametrize(
    ("made", "searched"), [("hold_out, data: train, part: test", "made"), ("sequences, data: test", "test")]
)
def test_a_reported_set_that_a_step_makes_is_searched_for_too(data, made, searched):
    Path("raw.yml").write_text(RAW)
    plan = steps(f"steps.made={{do: {made}}}", "report.sets={test: made}", recipe="raw.yml", data=data)
    assert [test.name for test in plan["train.overlap"].tests] == [searched]


OWN_KIND = """
from marian_wmt.core.step import Artifact, Step
from marian_wmt.steps.artifacts import Bitext, System

class Own(Step):
    learns = {learns}
    data: Bitext
    other: Bitext

    def output(self):
        return {output}
"""


@pytest.mark.parametrize(
    ("learns", "output", "searched"),
    [
        (True, "Artifact()", {"train", "some"}),
        (("other",), "Artifact()", {"some"}),
        (False, "System(source='cs', target='en')", {"train", "some"}),
        (False, "Artifact()", set()),
    ],
)
def test_a_users_own_kind_that_learns_is_guarded_too(data, learns, output, searched):
    Path("raw.yml").write_text(RAW)
    Path("own.py").write_text(OWN_KIND.format(learns=learns, output=output))
    options = {"recipe": "raw.yml", "data": data}
    nodes = experiment("steps.own={do: own, data: train, other: some}", **options).plan.nodes
    [own] = (node for node in nodes.values() if node.name == "own")
    assert {nodes[key].step.data.name for key in own.needs if nodes[key].step.kind == "overlap"} == searched
    with pytest.raises(UserError, match="is a test set") if searched else nullcontext():
        experiment("steps.own={do: own, data: train, other: test}", **options)
