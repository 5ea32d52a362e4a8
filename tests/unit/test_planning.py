import gzip

import pytest
import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.recipe.experiment import Experiment

LAPTOP, SERVER = Hardware(2), Hardware(32, tuple(Gpu(str(n), "V100", 16_000, 7.0) for n in range(8)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("train.cs", "train.en", "dev.cs", "dev.en", "test.cs", "test.en", "mono.en"):
        (tmp_path / "data" / name).write_text(f"{name}\n")
    return tmp_path


def nodes(*settings, recipe="cs-en-tbt", hardware=LAPTOP, **options):
    experiment = Experiment(str(recipe), settings=settings, hardware=hardware, **options)
    return {node.name: node for node in experiment.plan.nodes.values()}


def changed(before, after):
    return {name for name, node in after.items() if node.key not in {old.key for old in before.values()}}


def test_planning_writes_nothing(folder):
    nodes(data=folder / "data")
    assert not (folder / "runs").exists()


def test_only_generated_data_carries_the_demo_notice(folder):
    assert nodes()["report"].step.demo
    assert not nodes(data=folder / "data", preset="demo")["report"].step.demo


def test_a_setting_changes_its_step_and_its_dependants_alone():
    assert changed(nodes(), nodes("final.average=4")) == {
        "final",
        "fixed",
        *(f"report.final.{part}{stage}" for part in ("dev", "test") for stage in ("", ".plain")),
        "report.perturbed",
        "report",
    }
    assert not changed(nodes(), nodes("mix.tag_source=false")) & {"baseline", "reverse", "back", "vocab"}
    assert changed(nodes(), nodes("clean.max_ratio=3", "final.average=8", "tbt.direction=forward")) == set()


def test_keys_follow_content_and_not_paths_or_hardware(folder):
    before = nodes(data=folder / "data", preset="cpu")
    (folder / "data").rename(folder / "moved")
    assert not changed(before, nodes(data=folder / "moved", preset="cpu", hardware=SERVER, out=folder / "x"))
    (folder / "moved" / "mono.en").write_text("another line\n")
    stale = changed(before, nodes(data=folder / "moved", preset="cpu"))
    assert {"mono", "back", "tbt", "report"} <= stale
    assert not stale & {"clean", "vocab", "baseline", "reverse"}


def test_equal_steps_are_done_once():
    assert "baseline.data" in nodes()
    assert "reverse.data" not in nodes()


def test_extends_merges_and_reads_paths_from_its_own_folder(folder):
    (folder / "mine").mkdir()
    (folder / "mine" / "wide.yml").write_text("dim-emb: 96\nlearn-rate: 3e-4\n")
    (folder / "mine" / "no.yml").write_text(
        "extends: cs-en-tbt\nsource: no\n"
        "data:\n  train: {no: [../data/train.cs, ../data/dev.cs], en: [../data/train.en, ../data/dev.en]}\n"
        "  dev: {no: ../data/dev.cs, en: ../data/dev.en}\n"
        "  test: {no: ../data/test.cs, en: ../data/test.en}\n"
        "  mono: {en: ../data/mono.en}\n"
        "presets: {cpu: {arch: wide.yml}}\n"
        "steps:\n  tbt: {marian: {label-smoothing: 0.2, sync-sgd: yes}}\n"
    )
    plan = nodes("final_length=7u", "tbt.marian.seed=5", recipe="mine/no.yml")
    expected = {"after": "7u", "label-smoothing": 0.2, "seed": 5, "dim-emb": 96, "learn-rate": 3e-4}
    assert expected.items() <= plan["tbt"].step.options.items()
    assert plan["tbt"].step.pair == ("no", "en")
    assert len(plan["train"].step.parts) == 2


def test_the_later_file_wins_over_a_preset_and_set_over_both(folder):
    (folder / "r.yml").write_text("extends: cs-en-tbt\nsettings: {mono_lines: 7}")
    assert nodes(recipe="r.yml")["mono_sample"].step.lines == 7
    assert nodes("mono_lines=1.5k", recipe="r.yml")["mono_sample"].step.lines == 1500


def test_data_files_may_be_compressed_and_in_another_case_but_not_twice(folder):
    data = folder / "data"
    (data / "Train.CS.gz").write_bytes(gzip.compress(b"pes\n"))
    with pytest.raises(UserError, match=r"Train.CS.gz and .*train.cs could each be"):
        nodes(data=data)
    (data / "train.cs").unlink()
    assert nodes(data=data)["train"].step.parts[0][0].path.name == "Train.CS.gz"
    (data / "mono.en").unlink()
    with pytest.raises(UserError, match=r"data/mono.en: file not found"):
        nodes(data=data)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("final.avarage=4", r"--set final.avarage=4: .* Did you mean 'average'"),
        ("fnial.average=4", "Did you mean 'final'"),
        ("vocab_sise=1k", "Did you mean 'vocab_size'"),
        ("vocab_size=many", r"--set vocab_size=many: in step 'vocab', `size` cannot be 'many'"),
        ("final.average", "KEY=VALUE"),
        ("final=3", "final.SETTING"),
        ("final.average=0", "greater than 0"),
        ("final.average=40", "'tbt' keeps 16"),
        ("final.of=tbtt", "Did you mean 'tbt'"),
        ("final.of=vocab", "but 'vocab' gives a vocabulary"),
        ("final.do=chekpoint", "Did you mean 'checkpoint'"),
        ("arch=huge", "no built-in architecture 'huge'"),
        ("arch=typo.yml", "typo.yml: file not found"),
        ("back.model=baseline_model", "needs cs text, but 'mono_sample' holds en"),
        ("report.systems.final=reverse_model", "translates en-cs, but the recipe is cs-en"),
        ("report.systems.final=null", "no system is called 'final'"),
        ("baseline.init=final", "makes a circle"),
        ("tbt.marian.dim-emb=32", "architecture differs"),
        ("vocab.tags=[]", "lacks the tag <BT>"),
        ("tbt.marian.no-reload=true", "resuming depends on it"),
        ("tbt.marian.seed=0", "above 0"),
        ("baseline.marian.transformer-preprocess=n", "pre-norm"),
        ("final_length=null", "would never end"),
        ("final_length=soon", "is not a limit"),
        ("source=de", "demo corpus is Czech and English"),
        ("demo.trian=5", "Did you mean 'train'"),
        ("shards=1M", "less than or equal to 10000"),
    ],
)
def test_a_mistake_fails_at_planning(setting, message):
    with pytest.raises(UserError, match=message):
        nodes(setting)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: cs-en-tbt\n\nsteps:\n  mix:\n    tag_sorce: true", r"r.yml, line 5: .* 'tag_source'"),
        ("extends: cs-en-tbt\nstep: {}", r"line 2: .* Did you mean 'steps'"),
        ("extends: cs-en-tbt\nsettings:\n  baem: 3", r"line 3: no step uses \$baem. Did you mean 'beam'"),
        ("extends: cs-en-tbt\nsteps:\n  mix: {tag_source: $tag}", r"line 3: \$tag has no value"),
        ("extends: cs-en-tbt\ndata:\n  train: {cs: a, en: b}", r"line 3: .*/a: file not found"),
        ("extends: cs-en-btt", r"line 1: .* Did you mean 'cs-en-tbt'"),
        ("extends: r.yml", "extending itself"),
        (
            "source: cs\ntarget: en\nsteps:\n  ../x: {do: clean, data: train}",
            "line 4: a step cannot be called",
        ),
        ("source: cs\ntarget: en\nsteps:\n  x: {do: clean}", "line 4: in step 'x', `data` is missing"),
        ("- a list", "expected `name: value`"),
        ("", "`source` is missing"),
    ],
)
def test_a_mistake_in_a_file_names_its_line(folder, text, message):
    (folder / "r.yml").write_text(text)
    with pytest.raises(UserError, match=message):
        nodes(recipe="r.yml")


def test_the_wmt_preset_has_the_papers_sizes_and_one_batch_size_on_any_number_of_gpus():
    plan = nodes(preset="wmt")
    assert (plan["vocab"].step.size, plan["mono_sample"].step.lines) == (32_000, 50_000_000)
    one, eight = (yaml.safe_load(plan["tbt"].step.preview(Hardware(8, SERVER.gpus[:n]))) for n in (1, 8))
    big = {"dim-emb": 1024, "transformer-dim-ffn": 4096, "transformer-heads": 16, "max-length": 150}
    assert big.items() <= one.items()
    assert (one["devices"], one["optimizer-delay"]) == ([0], 8)
    assert (eight["devices"], eight["optimizer-delay"]) == (list(range(8)), 1)
    assert one["mini-batch-fit"] and one["sync-sgd"] and one["fp16"] and one["workspace"] == 8000
    assert "cpu-threads" not in one


def test_keys_stay_the_same_so_that_stored_runs_are_not_redone(folder):
    (folder / "r.yml").write_text(
        "source: cs\ntarget: en\nsteps:\n  clean: {do: clean, data: train, language_id: off}\n"
        "  vocab: {do: subwords, data: clean}\n"
        "  fit: {do: train, data: clean, arch: {dim-emb: 8}, marian: {after: 1u}}\n"
        "  model: {do: checkpoint, of: fit}\n  back: {do: translate, model: model, data: dev, shards: 2}\n"
        "  report: {do: report, systems: {final: model}, perturbed_lines: 0}\n"
    )
    plan = nodes(recipe="r.yml", data=folder / "data")
    assert (plan["back"].key, plan["report"].key) == ("d3184258e8beace0", "bd29bab6d032a69c")
    assert nodes("byte_fallback=false")["final"].key == "584e2e9c7ea523ef"  # the demo's


def test_a_file_may_overwrite_the_only_use_of_its_parents_variable(folder):
    (folder / "r.yml").write_text("extends: cs-en-tbt\nsteps: {mono_sample: {lines: 7}}")
    assert nodes(recipe="r.yml")["mono_sample"].step.lines == 7


def test_a_files_steps_win_over_its_parents_preset(folder):
    steps = "{baseline: {arch: tiny}, fixed: {model: final}, partner: {marian: {seed: 7}}}"
    (folder / "r.yml").write_text(f"extends: cs-en-tbt\nsteps: {steps}")
    plan = nodes(recipe="r.yml", data=folder / "data")
    assert [plan[name].step.options["dim-emb"] for name in ("baseline", "reverse")] == [64, 128]
    assert plan["fixed"].step.model.name == "final"
    assert plan["partner"].step.marian == {"after": "2e,2.5Mt", "seed": 7}


def test_without_monolingual_text_the_message_gives_a_setting_that_works(folder):
    (folder / "data" / "mono.en").unlink()
    with pytest.raises(UserError, match=r"--set data\.mono\.en=") as error:
        nodes(data=folder / "data")
    setting = str(error.value).partition("--set ")[2].removesuffix(".")
    assert nodes(setting, data=folder / "data")["mono.en"].step.parts[0][0].path.name == "train.en"


@pytest.mark.parametrize("setting", ["arch=base", "arch=highway", "vocab_size=8k", "vocab.joint=true"])
def test_the_cpu_preset_takes_other_architectures_and_vocabularies(folder, setting):
    assert "tbt" in changed(nodes(data=folder / "data"), nodes(setting, data=folder / "data"))
