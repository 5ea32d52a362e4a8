"""The how-to pages work as printed, on small generated files and with their trainings cut short."""

import csv
import json
import os
import re
import shlex

import pytest
import tiny_models
import yaml
from commands import succeed
from hidden_pairs import f1, hide, toy
from lid_model import lid_model
from lxml import etree
from manual import follow
from private_slurm import is_available, running_slurm
from small_runs import BRIEF, step_folder, write_data
from stand_in_gpus import card, write_nvidia_smi
from tiny_comet import tiny_comet

import marian_wmt
from marian_wmt.core.manifest import Manifest
from marian_wmt.corpus.rows import read_text_rows
from marian_wmt.corpus.text import read_lines, write_lines

CUT_SHORT = {r"recipe (run|plan) .*": rf"\g<0> {shlex.join(BRIEF)}"}
BASELINE_ALONE = (
    r"\g<0> --set unused_steps=skip --set report.systems.unaveraged=null"
    " --set report.systems.baseline=null --set report.systems.final=baseline_model"
)
SOURCES, TARGETS = tiny_models.sentences(12)


def write_pairs(folder, name, pairs):
    for language, lines in zip(("cs", "en"), zip(*pairs, strict=True), strict=True):
        write_lines(folder / f"{name}.{language}", lines)


def rows_of(run, step, languages=("cs", "en")):
    return list(read_text_rows([step_folder(run, step) / f"{language}.gz" for language in languages]))


def scores(run):
    return json.loads((run / "results.json").read_text())["systems"]


def table(result):
    """The words of each printed line, by its first word."""
    return {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line.strip()}


@pytest.fixture
def trained(tmp_path):
    """A working folder in which `runs/mine` holds a model that translates SOURCES without a mistake."""
    tiny_models.copy(tiny_models.model(), tmp_path / "runs/mine/model")
    return tmp_path


def test_train_on_your_data(tmp_path):
    write_data(tmp_path / "corpus")
    write_pairs(tmp_path, "clinic", toy("test", 20)[10:])
    pairs = toy("train", 150, "pl")
    unit = '<tu><tuv xml:lang="pl-PL"><seg>{}</seg></tuv><tuv xml:lang="en-GB"><seg>{}</seg></tuv></tu>'
    units = [unit.format(*pair) for pair in pairs]
    write_lines(tmp_path / "memory.tmx", ['<tmx version="1.4"><body>', *units, "</body></tmx>"])
    with (tmp_path / "sheet.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = [(page, english, polish) for page, (polish, english) in enumerate(pairs)]
        csv.writer(file).writerows([("Page", "English", "Polish"), *rows])
    write_lines(tmp_path / "news.pl", [polish for polish, _ in toy("mono", 5, "pl")])
    edits = {
        r"recipe (run|plan) parallel .*": r"\g<0> --preset=demo --set=length=60u",
        r"recipe run cs-en-tbt .*": rf"\g<0> {shlex.join(BRIEF)}",
    }

    transcript = follow("train-on-your-data", tmp_path, edits)

    runs = tmp_path / "runs"
    reported = scores(runs / "mine")["final"]
    assert {f"{reported['test'][metric]:.2f}" for metric in ("bleu", "chrf")} <= set(
        table(transcript.of("evaluate"))["test.out"]
    )
    assert reported["test"]["chrf"] > 0
    parts = [rows_of(runs / "memory", step, ("pl", "en")) for step in ("clean", "dev", "test")]
    assert all(parts) and sorted(row for part in parts for row in part) == sorted(pairs)
    assert marian_wmt.load(runs / "memory").languages == ("pl", "en")
    assert len(list(read_lines(tmp_path / "news.out"))) == 5
    assert table(transcript.of("plan parallel"))["test"][0] == "hold_out"
    assert {"baseline", "final"} <= scores(runs / "tbt").keys()
    assert reported["clinic"]["segments"] == 10
    assert (
        len({weights.stat().st_ino for weights in runs.glob("mine/steps/training-*/model.iter60.npz")}) == 1
    )


def test_ship_a_model(trained):
    write_lines(trained / "news.cs", SOURCES)
    follow("ship-a-model", trained, {r"tar -czf .*": r"\g<0> && rm -r runs"})
    for output in ("news.out", "streamed.en", "quick.en", "marian.en", "again.en"):
        assert list(read_lines(trained / output)) == TARGETS


def test_make_a_wmt_submission(trained):
    sources, references = [*SOURCES, "Voda 27 Kč."], [*TARGETS, "Water 27 crowns."]
    other = [*TARGETS[:6], *TARGETS[:6], "Water $27."]
    write_lines(trained / "other.txt", other)
    source, reference = (
        "".join(f'<seg id="{number}">{line}</seg>' for number, line in enumerate(lines, 1))
        for lines in (sources, references)
    )
    (trained / "newstest.xml").write_text(
        f'<dataset id="t"><doc id="d" origlang="cs"><src lang="cs"><p>{source}</p></src>'
        f'<ref lang="en" translator="A"><p>{reference}</p></ref></doc></dataset>'
    )
    ours = {"doc_id": "a", "src_lang": "cs", "tgt_lang": "en", "src_text": "\n\n".join(sources)}
    ours["refs"] = {"refA": {"ref": "\n\n".join(references)}}
    foreign = {"doc_id": "b", "src_lang": "en", "tgt_lang": "ja_JP", "src_text": "Dog."}
    write_lines(trained / "wmt25.jsonl", map(json.dumps, (ours, foreign)))

    transcript = follow("make-a-wmt-submission", trained)

    def segments(file, system):
        return etree.parse(trained / file).xpath(f"//hyp[@system='{system}']//seg/text()")

    def paragraphs(file):
        [document] = map(json.loads, read_lines(trained / file))
        return document["hypothesis"].split("\n\n")

    assert segments("ours.xml", "Ours") == paragraphs("ours.jsonl")
    assert paragraphs("ours.jsonl")[:-1] == TARGETS
    assert segments("other.xml", "Other") == [*other[:-1], "Water 27 crowns."]
    assert paragraphs("other.jsonl") == other
    xml_scores = table(transcript.of("evaluate other.xml"))
    assert float(xml_scores["Ours"][0]) > float(xml_scores["Other"][0])
    theirs, ours = json.loads((trained / "scores.json").read_text())["systems"]
    assert ours["bleu"] > theirs["bleu"]


def test_write_a_recipe(tmp_path):
    corpus = write_data(tmp_path / "corpus")
    pairs = toy("train", 150)
    write_pairs(corpus, "train", [*pairs, ("Viz https://example.org.", "See https://example.org.")])
    brief = "--set arch=tiny --set length=30u --set clean.language_id=off --set sample_10k.lines=15"

    transcript = follow("write-a-recipe", tmp_path, {r"recipe run .*": rf"\g<0> {brief}"})

    plan = transcript.of("plan stricter.yml").stdout
    assert plan.count("label-smoothing: 0.2") == 2 and "tbt+no-tag_source" in plan
    run = tmp_path / "runs/sizes"
    assert rows_of(run, "no_links") == pairs
    assert re.findall(r"an epoch saw (\d+)", succeed("recipe", "status", run).stdout) == ["15", "150"]
    assert list(scores(run)) == ["small", "final"]
    assert (run / "model/model.npz").is_file()


def test_use_a_gpu_or_a_cluster(tmp_path):
    """Only the plan sees GPUs, which are stand-ins. test_benchmark.py runs the page's `benchmark`."""
    if not is_available():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs root and .ci/install-slurm")
    write_data(tmp_path / "corpus")
    write_nvidia_smi(tmp_path, [card()] * 4)
    edits = {
        r"^marian-wmt benchmark$": r"\g<0> --help",
        r"marian-wmt recipe plan": r'PATH="$PWD:$PATH" env -u CUDA_VISIBLE_DEVICES \g<0>',
        r"partition: \w+": "partition: closed",
        r"--detach": r"\g<0> --set language_id=off",
    }
    with running_slurm() as slurm:
        transcript = follow("use-a-gpu-or-a-cluster", tmp_path, edits, slurm.prefix)
        assert not slurm.queue()
    assert table(transcript.of("doctor"))["Training"][0] == "works"
    assert "queued" in table(transcript.of("recipe status"))["tbt"]
    scripts = "".join(path.read_text() for path in (tmp_path / "runs/cluster/slurm").rglob("*.sh"))
    assert "--account=my-project" in scripts and "gpu" in scripts


def test_clean_and_mine_a_corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("MARIAN_WMT_LID_MODEL", str(lid_model()))
    train, dev, test = toy("train", 600), toy("dev", 10), toy("test", 10)
    german = ("Der kleine Hund schläft heute im Garten.", "The small dog sleeps in the garden today.")
    garbled = (train[-1][0].encode().decode("latin-1"), train[-1][1])
    write_pairs(tmp_path, "raw", [*train[:-1], garbled, train[0], german, *dev, *test])
    write_pairs(tmp_path, "dev", dev)
    write_pairs(tmp_path, "test", test)
    czech, english, hidden = hide(toy("mono", 630), 30)
    write_pairs(tmp_path, "news", zip(czech, english, strict=True))

    follow("clean-and-mine-a-corpus", tmp_path, CUT_SHORT | {"run with-mined.yml": BASELINE_ALONE})

    assert list(read_text_rows([tmp_path / f"cleaned/clean.{side}.gz" for side in ("cs", "en")])) == train
    mined = [tuple(line.split("\t")[1:]) for line in read_lines(tmp_path / "mined.tsv")]
    assert f1(mined, hidden) > 0.85
    assert rows_of(tmp_path / "runs/with-mined", "clean") == train + mined


def test_combine_systems(tmp_path):
    """Each of two systems stutters on the lines that the other gets right."""
    sets = {"dev": toy("dev", 90), "test": toy("test", 60)}
    for name, pairs in sets.items():
        write_pairs(tmp_path, name, pairs)
        for turn, system in enumerate("ab"):
            lines = [f"{line} {line}" if n % 2 == turn else line for n, (_, line) in enumerate(pairs)]
            write_lines(tmp_path / f"{name}.{system}.en", lines)

    tiny_comet(tmp_path / "kiwi", "comet-unified")

    transcript = follow("combine-systems", tmp_path, {"wmt22-cometkiwi-da": "kiwi"})

    bleu = table(transcript.of("evaluate"))
    assert float(bleu["combined.en"][0]) > 90 > float(bleu["test.a.en"][0])
    assert (tmp_path / "fixed.en").read_text() == (tmp_path / "combined.en").read_text()
    assert (tmp_path / "by-chrf.en").read_text() == (tmp_path / "test.en").read_text()
    explained = transcript.of("--explain").stderr
    assert "$27" in explained and "six feet" in explained
    assert "1,378" in transcript.of("numbers audit").stdout


def test_train_on_a_laptop(tmp_path):
    write_data(tmp_path / "corpus")
    brief = r"\g<0> --set length=8u --set language_id=off --set augment=false --set report.perturbed_lines=0"
    follow("train-on-a-laptop", tmp_path, {"--preset cpu": brief})
    log = (step_folder(tmp_path / "runs/laptop", "training") / "marian.log").read_text()
    assert "The built-in trainer makes 8 updates" in log
    assert len(list(read_lines(tmp_path / "test.out"))) == 10
    summary = Manifest.read(step_folder(tmp_path / "runs/laptop", "final")).summary
    chosen = float(re.search(r"normalize ([\d.]+), with BLEU", summary)[1])
    assert yaml.safe_load((tmp_path / "runs/laptop/model/decoder.yml").read_text())["normalize"] == chosen
