"""What a run does for real text: byte pieces, augmentation and the perturbed test set, on the real Marian."""

import json

import pytest
from planned import steps
from small_runs import run_in_process, step_folder

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.demo.corpus import sentences
from marian_wmt.model.codec import Codec
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder
from marian_wmt.preprocessing.chain import Side
from marian_wmt.preprocessing.learning import Learner
from marian_wmt.recipe.experiment import Experiment
from marian_wmt.recipe.extending import RecipeFile
from marian_wmt.report.results import RunResults

RECIPE = """
source: en
target: cs
demo: {train: 300, dev: 8, test: 8}
steps:
  vocab: {do: subwords, data: train, byte_fallback: extra, first_scale: 1.2}
  fit: &fit
    do: train
    data: train
    augment: {typos: 0.2, placeholders: 0.2}
    arch: {extends: primed-small, dim-emb: 32, transformer-dim-ffn: 32, mini-batch-words: 200, lr-warmup: 10,
           learn-rate: 0.004, save-freq: 100%, valid-freq: 100%, valid-metrics: [ce-mean-words], after: 30u}
  first:  {do: checkpoint, of: fit}
  more:   {<<: *fit, init: first, augment: {terms: 0.2}}
  final:  {do: checkpoint, of: more, beam: 1}
  report: {do: report, systems: {final: final}, metrics: [bleu, chrf++, tags]}
"""
RARE = "Ωμέγα 東京 😀 a_b@c {0} 7/8 <x> & ß"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real-text")
    (folder / "r.yml").write_text(RECIPE)
    done = run_in_process(Experiment(str(folder / "r.yml"), out=folder / "run", hardware=Hardware(1)))
    return done, step_folder(folder / "run", "report")


def test_the_model_records_its_augmentation_and_that_of_its_parent(run):
    done, report = run
    assert list(done["fit.data"].facts["augmented"]) == ["placeholders", "typos"]
    assert not done["fit.dev"].facts["augmented"]
    assert ModelFolder.open(report / "model").record.augmented == ("placeholders", "terms", "typos")


def test_the_shortlist_of_a_primed_model_can_write_every_character(run):
    ensemble = ModelEnsemble([ModelFolder.open(run[1] / "model")])
    spelt = ensemble.target.encode(["Ωμ東京😀_@{}/<>&ß"])[0]
    assert set(spelt[1:]) <= set(ensemble.shortlist())
    assert ensemble.target.decode(spelt) == "Ωμ東京😀_@{}/<>&ß"


def test_the_results_and_the_report_have_the_perturbed_copies(run):
    report = run[1]
    stored = RunResults.read(report / "results.json")
    assert (stored.perturbed.set, stored.perturbed.lines) == ("test", 8)
    assert list(stored.perturbed.copies) == [
        "paragraphs",
        "capitals",
        "title_case",
        "typos",
        "things_to_copy",
    ]
    assert "chrf++" in json.loads((report / "results.json").read_text())["systems"]["final"]["test"]
    assert "perturbed copies of test" in (report / "report.html").read_text()


@pytest.mark.parametrize("bpe", [False, True])
@pytest.mark.parametrize("moses", [(), ("en",)])
def test_every_chain_spells_unseen_characters(tmp_path, bpe, moses):
    lines = [pair["en"] for pair in sentences("train", 200, 1)]
    Learner(bpe=bpe, moses=moses, byte_fallback="extra").learn({"en": lines}, tmp_path / "en.vocab")
    codec = Codec(Side.learnt(tmp_path, "en"))
    assert codec.decode(codec.encode([RARE])[0]).replace(" ", "") == RARE.replace(" ", "")


def test_extra_bytes_leave_the_other_pieces_their_room(tmp_path):
    lines = [pair["en"] for pair in sentences("train", 300, 1)]
    without, extra = (
        Learner(bpe=False, size=200, byte_fallback=setting).sentencepiece(lines, tmp_path / "v.spm")
        for setting in (False, "extra")
    )
    assert len(extra) == len(without) + 256
    assert len(set(without) - set(extra)) <= 10


@pytest.mark.parametrize("recipe", ["cs-en-tbt", "en-cs-cuni", "ja-en-nict"])
def test_every_built_in_vocabulary_has_byte_pieces(recipe, tmp_path):
    """The other recipes extend the same three files."""
    for preset in RecipeFile.read(recipe).presets:
        assert steps(recipe=recipe, preset=preset, out=tmp_path)["vocab"].byte_fallback


def test_augmentation_that_is_off_has_no_part_in_the_key(tmp_path):
    def key(setting):
        return steps(f"reverse.augment={setting}", out=tmp_path)["reverse"].key()

    assert key("false") == key("{typos: 0}") == steps(out=tmp_path)["reverse"].key() != key("true")
    assert steps("reverse.augment=true", out=tmp_path)["reverse.data"].source == "en"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("tbt.augment={typos: 0.6, terms: 0.6}", "add up to more than 1"),
        ("tbt.augment={tipos: 0.1}", "tipos"),
        ("tbt.augment={typos: 5}", "typos"),
        ("report.metrics=[terms]", "evaluate --glossary"),
        ("report.metrics=[blue]", "bleu"),
    ],
)
def test_bad_settings_are_refused_at_planning(tmp_path, setting, message):
    with pytest.raises(UserError, match=message):
        steps(setting, out=tmp_path)
