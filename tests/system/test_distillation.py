"""The recipe `distill`: what it plans for each teacher, corpus and machine, and what its student can do."""

import json

import pytest
import tiny_models
from commands import refuse
from manual import follow
from planned import experiment, steps
from small_runs import run_in_process, step_folder

import marian_wmt
from marian_wmt.core.hardware import Gpu, Hardware
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine.weights import architecture
from marian_wmt.model.exchange.export import export
from marian_wmt.model.folder import ModelFolder, save_model
from marian_wmt.rerank.layer import RerankerLayer
from marian_wmt.rerank.weights import FeatureResource, MemberSystem, RerankerWeights

PAIRS = list(dict.fromkeys(zip(*tiny_models.sentences(2000, seed=5), strict=True)))
LONG = [pair for pair in PAIRS if pair[0].count(" ") > 1]
PARTS = {"dev": LONG[:20], "test": LONG[20:40], "train": LONG[40:240], "mono": LONG[240:340]}
ALL = ("train.cs", "train.en", "mono.cs", "mono.en")
BRIEF = [
    "length=150u",
    "finish_length=20u",
    "finish_batch=100",
    "reverse_length=60u",
    "report.perturbed_lines=0",
]
SMALL = "{extends: tiny, dim-emb: 32, transformer-dim-ffn: 32, mini-batch-words: 100, lr-warmup: 20}"
BRIEF += [f"arch={SMALL}", f"reverse_arch={SMALL}", "student.marian.dec-depth=1", "average=2"]


def write_corpus(folder, files=ALL):
    """Write dev, test and `files`. A test line has strayed into each of those."""
    folder.mkdir()
    for file in ("dev.cs", "dev.en", "test.cs", "test.en", *files):
        part, language = file.split(".")
        pairs = PARTS[part] + PARTS["test"][:1] * (file in files)
        write_lines(folder / file, [pair[language == "en"] for pair in pairs])
    return folder


def planned(tmp_path, *settings, files=ALL, model=None, **options):
    data = write_corpus(tmp_path / "corpus", files)
    model = model or tiny_models.model()
    return steps(*settings, recipe="distill", data=data, model=model, out=tmp_path / "run", **options)


def test_distil_a_model(tmp_path):
    write_corpus(tmp_path / "corpus")
    tiny_models.copy(tiny_models.model(), tmp_path / "runs/mine/model")
    brief = " ".join(f"--set '{setting}'" for setting in BRIEF)
    edits = {
        r"recipe (run|plan) .*": rf"\g<0> --preset demo {brief}",
        r"recipe run(.*dim-ffn=768)": r"recipe plan\1",
    }

    transcript = follow("distil-a-model", tmp_path, edits)

    run, (sources, references) = tmp_path / "runs/student", zip(*PARTS["test"], strict=True)
    systems = json.loads((run / "results.json").read_text())["systems"]
    assert list(systems) == ["teacher", "final"]
    assert systems["final"]["test"]["bleu"] > 80
    assert sum(map(str.__eq__, read_lines(tmp_path / "student.en"), references)) >= 15
    student = ModelFolder.open(run)
    assert student.beam == 1 and architecture(student.checkpoints[0])["transformer-dim-ffn"] == 32
    assert "transformer-decoder-dim-ffn: 64" in transcript.of("dim-ffn=768").stdout
    for name in ("clean", "source_mono", "by_system", "closest", "forward"):
        assert set(sources).isdisjoint(read_lines(step_folder(run, name) / "cs.gz")), name
    assert set(references).isdisjoint(read_lines(step_folder(run, "target_sample") / "en.gz"))
    assert len(list(read_lines(step_folder(run, "all_pairs") / "en.gz"))) == 300 + 200 + 100 + 100 + 200
    for library in ("transformers", "marian"):
        export(run, library, tmp_path / library)
        assert marian_wmt.load(tmp_path / library).translate(sources[:3]) == list(references[:3])


@pytest.mark.parametrize("width", [16, 32])
def test_a_model_of_transformers_teaches_from_source_text_alone_whether_or_not_it_fits(width, tmp_path):
    data, out, teacher = write_corpus(tmp_path / "corpus", ["mono.cs"]), tmp_path / "run", tmp_path / "hub"
    export(tiny_models.model(), "transformers", teacher)
    settings = [*BRIEF, f"arch.dim-emb={width}", "arch.prime=true", "arch.transformer-heads=2", "shards=2"]

    done = run_in_process(
        experiment(*settings, recipe="distill", preset="demo", data=data, model=teacher, out=out)
    )

    assert ("student.start" in done, "vocab" in done) == (width == 32, width == 16)
    assert list(read_lines(step_folder(out, "forward") / "en.gz")) == [target for _, target in PARTS["mono"]]
    assert architecture(step_folder(out, "report") / "model/model.npz")["dim-emb"] == width
    costs = [cost for _, cost in done["student"].facts["curves"]["cost"]]
    assert costs[-1] < costs[0] - 0.3


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (ALL[:2], {"closest"}),
        (ALL[:3], {"closest", "forward"}),
        ((*ALL[:2], "mono.en"), {"closest", "reverse", "round_trip"}),
        (ALL[2:], {"forward", "reverse", "round_trip"}),
    ],
)
def test_the_steps_follow_the_corpora(files, expected, tmp_path):
    optional = {"closest", "forward", "reverse", "round_trip", "vocab"}
    assert optional & planned(tmp_path, files=files).keys() == expected


def test_dev_and_test_are_held_out_of_a_lone_file_of_pairs(tmp_path):
    write_lines(tmp_path / "pairs.tsv", map("\t".join, PAIRS))
    with pytest.warns(UserWarning, match="held out"):
        plan = steps(
            recipe="distill", data=tmp_path / "pairs.tsv", model=tiny_models.model(), out=tmp_path / "run"
        )
    assert plan["dev"].kind == plan["test"].kind == "hold_out"
    assert [corpus.name for corpus in plan["clean"].exclude] == ["dev", "test"]


def test_a_reranked_teacher_lends_its_reverse_model_and_may_choose_in_place_of_the_reference(tmp_path):
    good, teacher, back = tiny_models.model(), tmp_path / "teacher", tmp_path / "back"
    save_model(back, good / "model.npz", tiny_models.vocabulary(), "en", "cs", 4, 1.0)
    scorers = {"models:good": good, "reverse:back": back}
    weights = RerankerWeights(
        ("cs", "en"),
        (MemberSystem("good", ()),),
        baseline="good",
        margin=1e9,
        weights={"models:good": 1.0, "models:good:per-piece": 0.0, "reverse:back": 0.0},
        tuning={},
        aids={name: FeatureResource.of(name, folder) for name, folder in scorers.items()},
        n_best=2,
    )
    RerankerLayer.assemble(teacher, weights, {"good": good})
    data, out = write_corpus(tmp_path / "corpus"), tmp_path / "run"
    sources, best = zip(*PARTS["train"][:20], strict=True)
    seconds = [found[1].text for found in marian_wmt.load(good).n_best(sources, 8)]
    write_lines(data / "train.cs", sources)
    write_lines(data / "train.en", seconds)

    for rerank, expected in (("false", seconds), ("true", best)):
        settings = [f"closest.rerank={rerank}", "closest.data=train"]
        run = experiment(*settings, recipe="distill", preset="demo", data=data, model=teacher, out=out)
        nodes = {node.name: node for node in run.plan.nodes.values()}
        assert "reverse" not in nodes and "round_trip" in nodes
        run.plan.nodes = {
            nodes[name].key: nodes[name] for name in ("train", "teacher", "back_translator", "closest")
        }
        run_in_process(run)
        assert list(read_lines(nodes["closest"].folder / "en.gz")) == list(expected)
    assert ModelFolder.open(step_folder(out, "back_translator")).languages == ("en", "cs")


@pytest.mark.parametrize(
    "setting", ["shrink=false", "arch={extends: student-cpu, dim-emb: 16, transformer-heads: 2}"]
)
def test_a_student_that_starts_afresh_is_primed_and_has_its_own_vocabulary(setting, tmp_path):
    plan = planned(tmp_path, setting)
    student = plan["student"]
    assert student.training.prime and not student.init and student.vocab.name == "vocab"
    assert plan["finish"].training.shape.items() >= student.training.shape.items()


@pytest.mark.parametrize(
    ("preset", "cores", "gpus"),
    [("cpu", 1, 0), ("cpu", 6, 0), ("cpu", 64, 0), ("medium", 8, 1), ("gpu", 32, 3)],
)
def test_each_preset_fits_its_machines(preset, cores, gpus, tmp_path):
    hardware = Hardware(cores, tuple(Gpu(str(index), "A100", 40_000, 8.0) for index in range(gpus)))
    options = {
        "data": write_corpus(tmp_path / "corpus"),
        "model": tiny_models.model(),
        "out": tmp_path / "run",
    }
    run = experiment(recipe="distill", preset=preset, hardware=hardware, **options)
    trainings = [node for node in run.plan.nodes.values() if node.step.kind == "train"]
    assert [node.name for node in trainings] == ["reverse", "student", "finish"]
    for node in trainings:
        node.step.check()
        config = node.step.preview(run.share(node))
        assert ("devices:" if gpus else "cpu-threads:") in config, config


@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        (ALL, ["--pair", "en-cs"], "translates cs-en, not en-cs"),
        (["train.cs", "mono.cs"], [], "train.en"),
        (["mono.en"], [], "train.cs"),
    ],
)
def test_a_mistake_is_named_before_any_work(files, arguments, words, tmp_path):
    data, out = write_corpus(tmp_path / "corpus", files), tmp_path / "run"
    command = ["recipe", "run", "distill", "--model", tiny_models.model(), "--data", data, "--out", out]
    assert words in refuse(*command, *arguments)
    assert not list(out.glob("steps/*"))
