"""Models from outside a run as the inputs of a recipe, and ensembles as a step."""

import shutil

import pytest
import tiny_models
from manual import DOCS, blocks
from planned import experiment
from small_runs import run_in_process, step_folder

import marian_wmt
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import write_lines
from marian_wmt.model.folder import ModelFolder

SOURCES, TARGETS = tiny_models.sentences(12)
BRIEF = ("clean.language_id=off", "training.marian.after=4u", "report.perturbed_lines=0")


@pytest.fixture
def planned(tmp_path):
    """Plans the manual's recipe on data that has only some of the models' words."""
    [recipe] = [code for _, code in blocks((DOCS / "recipes.md").read_text()) if "do: import_model" in code]
    (tmp_path / "both.yml").write_text(recipe)
    (data := tmp_path / "data").mkdir()
    parts = {"train": ("Pes ryba.", "Dog fish."), "dev": ("Ryba.", "Fish."), "test": ("Pes.", "Dog.")}
    for part, pair in parts.items():
        for language, line in zip(("cs", "en"), pair, strict=True):
            write_lines(data / f"{part}.{language}", [line])

    def plan(model, *settings):
        recipe, out = tmp_path / "both.yml", tmp_path / "run"
        return experiment(*BRIEF, *settings, recipe=recipe, model=model, data=data, out=out)

    return plan


@pytest.mark.parametrize("make", [tiny_models.model, tiny_models.separate_vocabularies])
def test_a_model_is_trained_on_and_ensembled_and_keeps_its_shortlist(make, planned, tmp_path):
    run_in_process(planned(make(), "source=cs", "target=en"))
    ours, both = (step_folder(tmp_path / "run", name) for name in ("ours", "both"))
    assert ModelFolder.open(both).weights == pytest.approx((1 / 3, 2 / 3))
    for folder in (ours, both):
        assert marian_wmt.load(folder).translate(SOURCES) == marian_wmt.load(make()).translate(SOURCES)


def test_the_key_follows_the_content_and_not_the_path(planned, tmp_path):
    def changed(tensors):
        tensors["Wemb"][0, 0] += 1

    moved = tiny_models.copy(tiny_models.model(), tmp_path / "moved/model")
    edited = tiny_models.copy(tiny_models.model(), tmp_path / "edited", changed)
    original, same, other = (set(planned(m).plan.nodes) for m in (tiny_models.model(), moved.parent, edited))
    assert original == same != other


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["source=en", "target=cs"], "translates cs-en, not en-cs. Check the direction"),
        (["source=pl"], "translates cs-en, not pl-en. Name another model"),
        (["source=ru", "theirs.adapt=related"], "has another script than ru-en"),
        (["source=pl", "target=de", "theirs.adapt=related"], "shares no language with pl-de"),
        (["training.marian.dim-emb=64"], "differs in `dim-emb`"),
        (["both.weights=[1]"], "1 weights for 2 models"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_by_the_plan(planned, settings, message):
    with pytest.raises(UserError, match=message):
        planned(tiny_models.model(), *settings)


def test_a_missing_model_file_or_language_is_named(planned, tmp_path):
    assert "Give --model MODEL" in planned(None).problems()[0]
    with pytest.raises(UserError, match="does not say which languages it translates"):
        planned(tiny_models.separate_vocabularies())
    broken = tiny_models.copy(tiny_models.model(), tmp_path / "broken")
    (broken / "vocab.spm").unlink()
    with pytest.raises(UserError, match=r"vocab\.spm: file not found"):
        planned(broken)
    with pytest.raises(UserError, match="takes no model"):
        experiment(model=tiny_models.model())


def test_a_run_may_not_replace_the_model_that_it_starts_from(planned, tmp_path):
    shutil.copytree(tiny_models.model(), tmp_path / "run/model")
    with pytest.raises(UserError, match="would replace the model that it starts from"):
        planned(tmp_path / "run")
