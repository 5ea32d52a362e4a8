"""The recipe that a run folder keeps gives the same steps, from any working folder and with no option."""

import os
import warnings
from pathlib import Path

import pytest
from planned import experiment

from marian_wmt.recipe import catalog
from marian_wmt.runners.run_folder import RECIPE_FILE

OWN_KIND = """
from marian_wmt.core.step import Artifact, Step
from marian_wmt.steps.artifacts import Text

class Tally(Step[Artifact]):
    data: Text
    word: str
    def output(self): return Artifact()
"""


def names(planned):
    return {key: node.name for key, node in planned.plan.nodes.items()}


def begin(*settings, **options):
    """Do what `recipe run` does before its first step."""
    planned = experiment(*settings, out=Path("run").absolute(), **options)
    with planned.folder.held():
        planned._adopt()
    return planned


def assert_repeats(planned):
    os.chdir(planned.folder.path)
    again = experiment(recipe=planned.folder.path / RECIPE_FILE, out=Path("elsewhere"))
    assert names(again) == names(planned)
    assert again.recipe.preset == planned.recipe.preset


@pytest.mark.parametrize("recipe", catalog.built_in(catalog.RECIPES))
def test_each_built_in_recipe(data, recipe):
    assert_repeats(begin(recipe=recipe, data=Path("data")))


@pytest.mark.parametrize("preset", ["demo", "wmt"])
def test_generated_and_public_data(data, preset):
    assert_repeats(begin(preset=preset))


@pytest.mark.filterwarnings("ignore:there is no")
@pytest.mark.parametrize("name", ["a -\xa0b: 1e3.tsv", "corpus.pl"])
def test_a_single_file_with_held_out_sets_and_other_languages(data, name):
    Path(name).write_text("".join(f"zdanie {n}\tsentence {n}\n" for n in range(40)))
    Path("corpus.en").write_text("sentence\n" * 40)
    planned = begin("source=pl", "title='1e3'", recipe="parallel", data=Path(name))
    assert planned.plan.nodes and {"hold_out"} <= {node.step.kind for node in planned.plan.nodes.values()}
    assert_repeats(planned)


def test_relative_paths_labels_and_a_fitted_architecture(data):
    (data / "mono.en.documents").write_text("d\n" * 9)
    for name in ("news.cs", "news.en"):
        Path(name).write_text(f"{name}\n")
    Path("narrow.yml").write_text("extends: tiny\ndim-emb: 32\n")
    settings = ["data.news={cs: news.cs, en: news.en}", "report.sets={dev: dev, news: news}"]
    planned = begin(*settings, "arch=base", "reverse.arch=narrow.yml", data=Path("data"), preset="gpu")
    Path("narrow.yml").unlink()
    assert_repeats(planned)


@pytest.mark.filterwarnings("ignore:there is no")
@pytest.mark.parametrize("given", ["data", "data/train.cs"])
def test_a_corpus_that_only_the_planner_reads(data, given):
    """It looks into `test` to see whether `dev` has its lines, and holds `dev` out of `train`."""
    Path("r.yml").write_text("source: cs\ntarget: en\nsteps: {some: {do: sample, data: dev, lines: 2}}\n")
    assert_repeats(begin(recipe="r.yml", data=Path(given)))


def test_a_grid_of_variables_and_of_settings_that_other_steps_share(data):
    Path("r.yml").write_text(
        "extends: cs-en-tbt\nsettings: {more: {seed: 3}}\nsteps: {tbt: {marian: {<<: $more}}}\n"
        "grid: {arch: [tiny, small], final.beam: [2, 3], more.seed: [1, 2], average: [1, 2]}\n"
    )
    with warnings.catch_warnings(action="error"):
        planned = begin("average=3", "shards=1", recipe="r.yml", data=data)
    assert_repeats(planned)


def test_a_grid_that_cannot_be_written_out_is_pointed_out(data):
    with pytest.warns(UserWarning, match="does not give all of this grid's steps"):
        begin("grid.arch=[base, big]", recipe="parallel", data=data, preset="gpu")


def test_the_users_own_kind_of_step_is_kept_beside_it(data):
    Path("tally.py").write_text(OWN_KIND)
    Path("r.yml").write_text("source: cs\ntarget: en\nsteps: {t: {do: tally, data: train, word: '007'}}\n")
    planned = begin(recipe="r.yml", data=data)
    Path("tally.py").unlink()
    assert_repeats(planned)


def test_it_follows_the_latest_run_and_an_edited_one_is_set_aside(data):
    begin(recipe="parallel", data=data)
    kept = begin("beam=7", recipe="parallel", data=data).folder.path / RECIPE_FILE
    text = kept.read_text()
    assert "beam: 7" in text and not Path("run/replaced").exists()
    begin(recipe=kept)
    assert kept.read_text() == text

    kept.write_text(f"{text}# my note\n")
    with pytest.warns(UserWarning, match=f"edited or damaged: {RECIPE_FILE}"):
        begin(recipe="parallel", data=data)
    assert [path.read_text()[-10:] for path in Path("run/replaced").glob("*/*")] == ["# my note\n"]
