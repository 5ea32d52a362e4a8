"""A `--data` folder as a new user has it: other names, other languages, and no dev or test set."""

import pytest
from commands import refuse, succeed
from small_runs import run_in_process, step_folder, write_data

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.rows import read_rows
from marian_wmt.recipe.experiment import Experiment

CLEAN = "clean: {do: clean, data: train, language_id: off}"


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data")


@pytest.fixture
def experiment(data, tmp_path):
    def experiment(steps=CLEAN):
        (tmp_path / "r.yml").write_text(f"source: cs\ntarget: en\nsteps: {{{steps}}}")
        return Experiment(str(tmp_path / "r.yml"), data=data, out=tmp_path / "out")

    return experiment


def rename(data, old, new):
    for path in list(data.iterdir()):
        path.rename(data / path.name.replace(old, new))


def remove(data, *corpora):
    for path in list(data.iterdir()):
        if path.stem in corpora:
            path.unlink()


def pairs(tmp_path, step):
    return list(read_rows([step_folder(tmp_path / "out", step) / f"{side}.gz" for side in ("cs", "en")]))


@pytest.mark.parametrize(
    ("old", "new"),
    [("dev", "valid"), ("dev", "Val"), (".cs", ".cs.txt"), ("train", "train.cs-en"), (".", ".en-cs.")],
)
def test_other_usual_names_give_the_same_plan(data, experiment, old, new):
    usual = list(experiment().plan.nodes)
    rename(data, old, new)
    assert list(experiment().plan.nodes) == usual


def test_a_folder_in_other_languages_is_told_the_option_that_makes_it_work(data, tmp_path):
    rename(data, ".cs", ".de")
    command = ["recipe", "plan", "cs-en-tbt", "--data", data]
    assert "add --pair de-en" in refuse(*command, cwd=tmp_path)
    assert "de.gz" in succeed(*command, "--pair", "DE-en", cwd=tmp_path).stdout


def test_a_misnamed_set_is_not_replaced_and_the_message_lists_the_folder(data, experiment):
    rename(data, "test", "newstest2019")
    with pytest.raises(UserError, match=r"test\.cs: file not found.*It has dev\.cs, .*newstest2019\.cs"):
        experiment()


def test_absent_sets_are_held_out_of_usable_pairs_and_never_trained_on(data, experiment, tmp_path):
    remove(data, "dev", "test")
    usable = set(read_rows([data / "train.cs", data / "train.en"]))
    flawed = [(b"k\xf9\xf2 %d" % n, b"horse") for n in range(25)] + [(b"Pes %d" % n, b" ") for n in range(25)]
    rows = [*flawed, *sorted(usable), *sorted(usable)]
    for side, column in zip(("cs", "en"), zip(*rows, strict=True), strict=True):
        (data / f"train.{side}").write_bytes(b"\r\n".join(column))

    with pytest.warns(UserWarning, match="no (dev|test) set, so one is held out"):
        steps = run_in_process(experiment())

    dev, test, clean = (pairs(tmp_path, step) for step in ("dev", "test", "clean"))
    assert steps["dev"].summary.startswith("17 pairs held out")
    assert len(dev) == len(test) == len(rows) // 20
    assert sorted(dev + test + clean) == sorted(usable)


def test_nothing_is_held_out_where_it_would_also_be_trained_on(data, experiment):
    remove(data, "dev")
    for steps in (f"{CLEAN}, all: {{do: join, parts: [train]}}", CLEAN.replace("}", ", exclude: [test]}")):
        with pytest.raises(UserError, match=r"dev\.cs: file not found"):
            experiment(f"{steps}, use: {{do: join, parts: [dev]}}")


@pytest.mark.filterwarnings("ignore:there is no test set")
def test_a_handful_of_pairs_cannot_spare_a_set(data, experiment):
    remove(data, "test")
    for side in ("cs", "en"):
        (data / f"train.{side}").write_bytes((data / f"dev.{side}").read_bytes())
    with pytest.raises(UserError, match=r"too few usable pairs .* test\.cs and test\.en"):
        run_in_process(experiment())
