"""The preset follows the data, the hardware and the run folder, and its schedule fits the corpus."""

from pathlib import Path

import pytest
import yaml
from commands import refuse, succeed
from planned import GPU_BOX, LAPTOP, experiment, steps, write_corpora

from marian_wmt.cli import listings
from marian_wmt.core.hardware import Hardware
from marian_wmt.recipe import catalog
from marian_wmt.recipe.extending import RecipeFile

RECIPES = list(catalog.built_in(catalog.RECIPES))
SAMPLING = """
source: cs
target: en
presets: {demo: {lines: 2}, cpu: {lines: 3}, gpu: {lines: 4}}
steps: {some: {do: sample, data: dev, lines: $lines}}
"""


def count(value):
    """Fitted batches have their schedule in target labels, and fixed ones in updates."""
    return int(str(value).rstrip("ut"))


@pytest.mark.parametrize(
    ("pairs", "preset", "width", "primed"),
    [(30_000, "cpu", 128, "spelling"), (1_000_000, "medium", 256, True), (5_000_000, "gpu", 512, True)],
)
def test_the_size_on_a_gpu_follows_the_data(data, pairs, preset, width, primed):
    write_corpora(data, pairs)
    for recipe in ("en-cs-doc", "ja-en-nict", "cs-en-tbt"):
        planned = experiment(recipe=recipe, data=data, hardware=GPU_BOX)
        assert planned.recipe.preset == preset
    assert f"about {pairs:,} pairs" in listings.plan(planned).split("\n")[1]
    [arch] = (node.step.arch for node in planned.plan.nodes.values() if node.name == "tbt")
    assert (arch["dim-emb"], arch.get("prime", False)) == (width, primed)
    assert experiment(data=data, hardware=LAPTOP).recipe.preset == "cpu"
    assert experiment(hardware=GPU_BOX).recipe.preset == "demo"


def test_on_slurm_the_profile_decides_whether_there_is_a_gpu(data):
    write_corpora(data, 200_000)
    assert experiment(data=data, on="slurm-gpu", hardware=LAPTOP).recipe.preset == "medium"
    assert experiment(data=data, on="slurm", hardware=GPU_BOX).recipe.preset == "cpu"


def test_a_recipe_that_has_its_own_gpu_preset_gets_it_on_any_corpus(data):
    Path("r.yml").write_text("extends: cs-en-tbt\npresets: {gpu: {beam: 7}}")
    assert steps(recipe="r.yml", data=data, hardware=GPU_BOX)["final"].beam == 7


@pytest.mark.parametrize("preset", ["medium", "gpu"])
@pytest.mark.parametrize("pairs", [29_000, 2_000_000])
def test_every_schedule_fits_its_corpus_and_keeps_its_best_window(data, preset, pairs):
    write_corpora(data, pairs)
    for recipe in ("cs-en-tbt-twice", "en-cs-cuni", "cs-en-doc", "pl-en-nict"):
        plan = steps(recipe=recipe, data=data, preset=preset)
        for name, step in plan.items():
            if step.kind == "train":
                config = yaml.safe_load(step.preview(GPU_BOX))
                length, saves, checks = (count(config[key]) for key in ("after", "save-freq", "valid-freq"))
                assert max(count(config["lr-warmup"]), saves, checks) <= length / 10, name
                assert length <= (20_000 if config["after"].endswith("u") else 500e6) or pairs > 29_000, name
            if step.kind == "checkpoint" and step.average > 1:
                assert step.point == "best", name
                training = plan[step.of.name]
                config = yaml.safe_load(training.preview(GPU_BOX))
                stalled = config["early-stopping"] * count(config["valid-freq"]) / count(config["save-freq"])
                assert stalled + step.average / 2 < training.keep_checkpoints, name


@pytest.mark.parametrize("preset", ["cpu", "medium", "gpu"])
@pytest.mark.parametrize("arch", ["base", "big"])
def test_base_and_big_get_a_fitted_schedule_unless_the_user_gives_the_length(data, preset, arch):
    plan = steps(f"arch={arch}", "reverse_length=9e,50000u", data=data, preset=preset)
    assert plan["baseline"].arch["lr-warmup"] == plan["tbt"].arch["lr-warmup"] == "8%"
    assert plan["reverse"].arch["lr-warmup"] >= 8000


@pytest.mark.parametrize("recipe", RECIPES)
def test_built_in_presets_set_only_variables_and_data(recipe):
    file = RecipeFile.read(recipe)
    for preset in file.presets.values():
        assert {key for key in preset.entries() if not key.startswith("data.")} <= {"demo", *file.variables}


def test_a_folder_keeps_its_preset_and_its_real_run_but_moves_on_from_the_demo(data):
    Path("r.yml").write_text(SAMPLING)
    assert "`demo`, because there is no --data" in succeed("recipe", "run", "r.yml").stderr
    assert experiment(recipe="r.yml", data=data).recipe.preset == "cpu"

    succeed("recipe", "run", "r.yml", "--data", data, "--preset", "gpu")
    resumed = experiment(recipe="r.yml", data=data, hardware=LAPTOP)
    assert (resumed.recipe.preset, resumed.pending()) == ("gpu", [])
    assert experiment(recipe="r.yml", data=data, preset="cpu").recipe.preset == "cpu"

    record = Path("runs/r/run.json").read_text()
    assert "Give that run's --data again" in refuse("recipe", "run", "r.yml")
    assert Path("runs/r/run.json").read_text() == record
    assert "toy model" in experiment(recipe="r.yml", preset="demo").problems()[0]
    Path("runs/r/run.json").unlink()
    assert "toy model" in experiment(recipe="r.yml").problems()[0]


def test_the_plan_shows_each_steps_share(data):
    table = listings.plan(experiment(data=data, hardware=Hardware(8))).split("\nStep ")[1].split("\n")
    rows = {row.split()[0]: row for row in table if row}
    assert "Share" in table[0]
    assert "4 cores" in rows["baseline"] and "4 cores" in rows["reverse"]


def test_plan_fails_on_a_mistake_but_not_for_data_that_is_still_to_come(data):
    assert "But first: " in succeed("recipe", "plan", "cs-en-tbt", "--preset=wmt").stdout
    assert "Did you mean 'learn-rate'" in refuse(
        "recipe", "plan", "cs-en-tbt", "--set=tbt.marian.lern-rate=1"
    )


@pytest.mark.parametrize(
    ("setting", "point"), [("beam=5", "last"), ("arch=base", "best"), ("tbt.marian.early-stopping=3", "best")]
)
def test_the_best_window_is_averaged_whenever_a_training_stops_early(data, setting, point):
    assert steps(setting, data=data, preset="cpu")["final"].point == point
    assert steps(setting, "point=last", data=data, preset="cpu")["final"].point == "last"
