"""`minutes` fits a recipe to a time budget, and a run keeps its keys on any machine."""

import json
import re

import pytest
from planned import GPU_BOX, LAPTOP, experiment, write_corpora

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian.settings import CorpusSize, fit_schedule, limits
from marian_wmt.engine.trainer.speed import TrainerSpeed
from marian_wmt.recipe.budget import machine

SIZES = "[{extends: primed-small, dim-emb: 64}, primed-small, primed-medium]"


@pytest.fixture(autouse=True)
def speed(monkeypatch):
    """A function that sets how fast the machine is."""

    def simulate(speed):
        monkeypatch.setattr(machine, "core_speed", lambda: speed)
        seconds = TrainerSpeed(
            machine.REFERENCE_TRAINER.narrow / speed, machine.REFERENCE_TRAINER.wide / speed
        )
        monkeypatch.setattr(machine.speed, "measure", lambda threads: seconds)

    simulate(1.0)
    monkeypatch.setattr(machine, "compiling_seconds", lambda trains: 0)
    return simulate


@pytest.fixture
def data(tmp_path, monkeypatch):
    """20,000 pairs and as many monolingual lines, of 60 bytes each."""
    monkeypatch.chdir(tmp_path)
    folder = write_corpora(tmp_path / "data")
    for name in ("train.cs", "train.en", "mono.en"):
        (folder / name).write_text(f"{name:-<60}\n" * 20_000)
    return folder


def parallel(data, *settings, **options):
    return experiment(*settings, **{"recipe": "parallel", "preset": "cpu", "data": data} | options)


def begun(planned):
    """Leave the records that a run writes before its first step."""
    with planned.folder.held():
        planned._adopt()
    return planned


def step(planned, name):
    return next(node.step for node in planned.plan.nodes.values() if node.name == name)


def words(planned, name="training"):
    return limits(step(planned, name).options["after"])["t"]


def width(planned, name="training"):
    return step(planned, name).options["dim-emb"]


def estimate(planned):
    return json.loads(begun(planned).folder.budget.read_text())["fits"][-1]["seconds"]


def test_more_time_more_cores_and_a_faster_machine_buy_a_longer_training(data, speed):
    def length(minutes, **options):
        return words(parallel(data, f"minutes={minutes}", "arch=primed-small", **options))

    usual = length(5)
    assert 2 * usual < length(10) < 3 * usual  # the other steps take no longer
    assert length(5, hardware=Hardware(1)) < usual < length(5, hardware=Hardware(4))
    assert length(5, hardware=GPU_BOX) > usual
    speed(2.0)
    assert length(2.5) == pytest.approx(usual, rel=0.02)


@pytest.mark.parametrize("recipe", ["parallel", "cs-en-tbt", "en-cs-cuni"])
@pytest.mark.parametrize("hardware", [Hardware(1), Hardware(8)], ids=str)
def test_the_estimate_is_close_under_the_budget(data, recipe, hardware):
    minutes = 3 if recipe == "parallel" else 12
    planned = parallel(data, f"minutes={minutes}", recipe=recipe, hardware=hardware)
    assert 50 * minutes < estimate(planned) < 57 * minutes


def test_a_run_keeps_its_keys_on_other_machines(data, speed, tmp_path):
    settings = ("minutes=5", f"arch={SIZES}")
    first = begun(parallel(data, *settings))
    for factor, hardware in [(0.01, Hardware(1)), (3.0, Hardware(16)), (1.0, GPU_BOX)]:
        speed(factor)
        again = parallel(data, *settings, hardware=hardware)
        resolved = experiment(recipe=first.folder.path / "resolved-recipe.yml", hardware=hardware)
        assert again.plan.nodes.keys() == resolved.plan.nodes.keys() == first.plan.nodes.keys()
        assert "on 2 cores, as when the run began" in again.notes[0]
    assert parallel(data, *settings, on="slurm").plan.nodes.keys() == first.plan.nodes.keys()
    speed(2.0)
    assert words(parallel(data, *settings, out=tmp_path / "elsewhere")) != words(first)


def test_another_budget_uses_the_stored_speed_and_the_first_can_come_back(data, speed):
    expected = words(parallel(data, "minutes=4"))
    first = begun(parallel(data, "minutes=5"))
    speed(3.0)
    assert words(begun(parallel(data, "minutes=4"))) == expected
    assert parallel(data, "minutes=5").plan.nodes.keys() == first.plan.nodes.keys()


def test_a_small_change_retrains_nothing_and_a_large_one_is_fitted_again(data, speed):
    first = begun(parallel(data, "minutes=5", "arch=primed-small"))
    speed(3.0)
    (data / "test.cs").write_text("další\n" * 300)
    (data / "test.en").write_text("another\n" * 300)
    changed = parallel(data, "minutes=5", "arch=primed-small", "beam=8", hardware=Hardware(8))
    assert step(changed, "training").marian == step(first, "training").marian
    assert words(parallel(data, "minutes=5", "arch=primed-medium")) < 0.7 * words(first)


def test_a_large_change_on_other_devices_is_fitted_to_those(data):
    expected = words(parallel(data, "minutes=5", "arch=primed-medium", hardware=Hardware(4)))
    begun(parallel(data, "minutes=5", "arch=primed-small"))
    assert words(parallel(data, "minutes=5", "arch=primed-medium", hardware=Hardware(4))) == expected


def test_the_built_in_trainer_has_its_own_speed_and_is_measured_only_if_it_trains(data, monkeypatch):
    def length(*settings, **options):
        return words(parallel(data, "minutes=3", "arch=laptop-small", *settings, **options))

    usual, asked = length(), []
    assert length("training.marian.trainer=marian") < 0.6 * usual
    slow = TrainerSpeed(2 * machine.REFERENCE_TRAINER.narrow, 2 * machine.REFERENCE_TRAINER.wide)
    monkeypatch.setattr(machine.speed, "measure", lambda threads: asked.append(threads) or slow)
    assert length() == pytest.approx(usual / 2, rel=0.1)
    length("training.marian.trainer=marian"), length(hardware=GPU_BOX), length(on="slurm")
    assert asked == [2]


def test_a_long_source_cannot_overrun_the_budget(data):
    planned = parallel(data, "minutes=3", "arch=laptop-small")
    settings, batch = (
        step(planned, "training").training,
        step(planned, "training").options["mini-batch-words"],
    )
    fitted = fit_schedule(settings.options, settings.min_updates, CorpusSize(20_000, 60, 20), 0)
    assert limits(fitted["after"])["u"] * batch == pytest.approx(1.1 * words(planned), rel=0.03)


def test_a_short_training_validates_less_unless_the_user_says_how_often(data):
    def interval(*settings):
        return step(parallel(data, "arch=laptop-small", *settings), "training").options["valid-freq"]

    for name in ("dev.cs", "dev.en"):
        (data / name).write_text(f"{name:-<60}\n" * 3000)
    assert [interval("minutes=1.5"), interval("minutes=20")] == ["50.00%", interval()]
    assert interval("minutes=1.5", "training.marian.valid-freq=200") == 200


def test_planning_shows_the_lengths_and_writes_nothing(data):
    planned = parallel(data, "minutes=5")
    assert re.search(r"5 minutes on 2 cores\. .* about 4 min .*\n  training: .* updates", planned.notes[0])
    assert not planned.folder.path.exists()
    assert not begun(parallel(data)).folder.budget.exists()


def test_a_small_corpus_gets_no_more_epochs_than_are_of_use(data):
    planned = parallel(data, "minutes=100000")
    assert limits(step(planned, "training").options["after"])["e"] <= 60
    assert "More epochs would only overfit" in planned.notes[0]


@pytest.mark.parametrize("recipe", ["parallel", "cs-en-tbt"])
def test_too_small_a_budget_is_refused_with_one_that_will_do(data, recipe):
    with pytest.raises(UserError, match=r"^--set minutes=0.05: .* on 2 cores") as refusal:
        parallel(data, "minutes=0.05", recipe=recipe)
    least = float(re.search(r"minutes=([\d.]+) or more", str(refusal.value))[1])
    assert estimate(parallel(data, f"minutes={least}", recipe=recipe)) < 60 * least
    with pytest.raises(UserError, match="or more"):
        parallel(data, f"minutes={0.7 * least}", recipe=recipe)


@pytest.mark.parametrize("value", ["0", "-5", "2h", "true", "[5]", "nan", "1e999", "1,5"])
def test_a_bad_value_is_refused(data, value):
    with pytest.raises(UserError, match=r"`minutes` is a number above 0 .* such as 120"):
        parallel(data, f"minutes={value}")


def test_a_small_budget_also_translates_less(data):
    short, long = (parallel(data, f"minutes={n}", recipe="cs-en-tbt") for n in (6, 600))
    assert step(short, "mono_sample").lines < 20_000 <= step(long, "mono_sample").lines
    assert words(short, "baseline") / words(short, "reverse") == pytest.approx(6 / 8, rel=0.01)  # epochs


def test_a_length_that_the_user_sets_or_varies_stays(data):
    planned = parallel(data, "minutes=20", "reverse_length=300u", recipe="cs-en-tbt")
    assert step(planned, "reverse").options["after"] == "300u" and words(planned, "baseline")
    grid = parallel(data, "minutes=20", "grid.length=[200u, 400u]")
    assert step(grid, "training+400u").options["after"] == "400u"
    with pytest.raises(UserError, match="or more"):
        parallel(data, "minutes=20", "length=1000000u")


def test_a_grid_shares_the_budget(data):
    grid = begun(parallel(data, "minutes=8", "grid.training.marian.seed=[1, 2, 3, 4]"))
    assert words(grid, "training+seed1") == words(grid, "training+seed4") < words(parallel(data, "minutes=4"))
    assert grid._is_repeated_by(grid.folder.path / "resolved-recipe.yml")


def test_a_recipe_of_your_own_is_fitted_with_its_schedule(data, tmp_path):
    (tmp_path / "own.yml").write_text(
        "source: cs\ntarget: en\nminutes: 30\nsteps:\n  vocab: {do: subwords, data: train}\n"
        "  fit: {do: train, data: train, arch: base}\n  twin: {do: train, data: train, arch: base}\n"
    )
    planned = experiment(recipe=tmp_path / "own.yml", data=data, hardware=GPU_BOX)
    assert step(planned, "fit").options["lr-warmup"] == "25%"
    assert step(planned, "fit").options["save-freq"].endswith("%")
    assert "twin" not in {node.name for node in planned.plan.nodes.values()}  # it is still the same step
    unbounded = experiment("minutes=null", recipe=tmp_path / "own.yml", data=data, hardware=GPU_BOX)
    assert "after" not in step(unbounded, "fit").options


def test_a_variable_called_minutes_stays_a_variable(data, tmp_path):
    (tmp_path / "own.yml").write_text("extends: parallel\nsteps: {final: {beam: $minutes}}\n")
    planned = parallel(data, "minutes=7", recipe=tmp_path / "own.yml")
    assert step(planned, "final").beam == 7 and not planned.notes


def test_slurm_gets_a_stated_guess_whatever_the_login_node(data, speed):
    planned = parallel(data, "minutes=10", on="slurm-gpu")
    speed(0.1)
    assert words(parallel(data, "minutes=10", on="slurm-gpu", hardware=LAPTOP)) == words(planned)
    assert "on Slurm" in planned.notes[0] and "rough guess" in planned.notes[0]


def test_a_plan_without_data_warns(tmp_path):
    with pytest.warns(UserWarning, match="needs the data"):
        parallel(None, "minutes=5", out=tmp_path / "run")


def test_a_damaged_or_later_record_is_reported(data):
    record = begun(parallel(data, "minutes=5")).folder.budget
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(UserError, match="later release"):
        parallel(data, "minutes=5")
    record.write_text("{")
    with pytest.raises(UserError, match=r"budget\.json is damaged.*resolved-recipe"):
        parallel(data, "minutes=5")


def test_the_size_follows_the_length_and_the_data(data):
    def chosen(length):
        return width(parallel(data, f"arch={SIZES}", f"length={length}", "training.marian.min-updates=1"))

    assert [chosen(length) for length in ("100u", "1000e,100u", "1e", "1000e")] == [64, 64, 64, 192]
    largest = parallel(data, "arch=primed-medium", "length=1000e")
    assert parallel(data, f"arch={SIZES}", "length=1000e").plan.nodes.keys() == largest.plan.nodes.keys()


def test_the_size_follows_the_budget_and_no_time_is_lost_between_sizes(data):
    for name in ("train.cs", "train.en"):
        (data / name).write_text(f"{name:-<60}\n" * 100_000)
    budgets = (3, 9, 27, 81)
    plans = [begun(parallel(data, f"arch={SIZES}", f"minutes={n}")) for n in budgets]
    widths = list(map(width, plans))
    assert widths == sorted(widths) and widths[0] < widths[-1] == 192
    fits = json.loads(plans[0].folder.budget.read_text())["fits"]
    assert all(50 * fit["minutes"] < fit["seconds"] < 57 * fit["minutes"] for fit in fits)


def test_a_training_from_a_model_takes_its_size(data):
    planned = parallel(data, f"arch={{extends: {SIZES}, seed: 5}}", "final_length=1000e", recipe="cs-en-tbt")
    assert width(planned, "polish") == width(planned, "tbt") == 192
    assert step(planned, "polish").options["seed"] == 5
    resolved = experiment(recipe=begun(planned).folder.path / "resolved-recipe.yml")
    assert resolved.plan.nodes.keys() == planned.plan.nodes.keys()


@pytest.mark.parametrize("value", ["[]", "[1, 2]", "[[tiny]]"])
def test_a_bad_list_of_sizes_is_refused(data, value):
    with pytest.raises(UserError, match="a list of sizes names architectures"):
        parallel(data, f"arch={value}")
