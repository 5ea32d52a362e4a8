"""The whole demo, as the README runs it."""

import json
import shlex
import shutil
import subprocess

import manual
import pytest
import sacrebleu
from commands import refuse, succeed
from lxml import html
from small_runs import step_folder

from marian_wmt.corpus.text import read_lines
from marian_wmt.recipe.experiment import Experiment


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def first_run(home):
    return succeed(*shlex.split(manual.demo_command())[1:], cwd=home)


@pytest.fixture
def out(home, first_run):
    return home / "runs" / "cs-en-tbt"


def stamps(out):
    return {path: json.loads(path.read_text())["stamp"] for path in out.glob("steps/*/manifest.json")}


def test_the_final_system_learns_and_beats_the_baseline(out):
    results = json.loads((out / "results.json").read_text())
    baseline, final = (results["systems"][name]["test"] for name in ("baseline", "final"))
    assert final["bleu"] >= 50
    assert final["bleu"] > baseline["bleu"]
    assert final["chrf"] > baseline["chrf"]
    assert "tok:13a" in results["signatures"]["bleu"]


def test_the_screen_shows_progress_scores_the_notice_and_a_command_that_works(first_run, home):
    assert "words/s" in first_run.stderr
    assert " left" in first_run.stderr
    assert "only that the pipeline works" in first_run.stdout
    assert "baseline" in first_run.stdout
    command = first_run.stdout.split("Try it: ")[1]
    assert "milk" in subprocess.run(command, shell=True, cwd=home, capture_output=True, text=True).stdout


def test_the_first_steps_lead_from_the_demo_to_a_corpus_for_the_other_pages(out, home):
    transcript = manual.follow("take-the-first-steps", home, {r"^python3 -m venv .*": "true"})
    bleu = json.loads((out / "results.json").read_text())["systems"]["final"]["test"]["bleu"]
    assert f"{bleu:.2f} ±" in transcript.of("evaluate").stdout
    assert Experiment("cs-en-tbt", data=home / "corpus", out=home / "runs/mine").pending()


def test_the_report_is_one_offline_file_with_every_section(out):
    page = html.fromstring((out / "report.html").read_text())
    headings = set(page.xpath("//h2/text()"))
    assert {"Scores on test", "Learning curves", "What each filter removed", "Time per step"} <= headings
    assert "The final system on perturbed copies of test" in headings
    assert "only that the pipeline works" in page.text_content()
    assert page.xpath("//svg")
    assert not page.xpath("//script | //link | //*[@src]")


def test_only_back_translated_sources_carry_the_tag(out):
    sources, targets = (
        list(read_lines(step_folder(out, "tbt.data") / f"{side}.gz")) for side in ("cs", "en")
    )
    synthetic = sum(1 for line in read_lines(step_folder(out, "back") / "cs.gz") if line)
    assert sum(line.split()[0] == "<BT>" for line in sources) == synthetic
    assert not any("<BT>" in line for line in targets)


def test_shards_are_joined_in_order(out):
    english = [list(read_lines(step_folder(out, name) / "en.gz")) for name in ("mono_sample", "back")]
    assert english[0] == english[1]


def test_the_model_gives_the_reported_score_when_copied_with_the_run_gone(out, tmp_path):
    source, reference = (list(read_lines(step_folder(out, "test") / f"{side}.gz")) for side in ("cs", "en"))
    reported = json.loads((out / "results.json").read_text())["systems"]["final"]["test"]["bleu"]
    shutil.copytree(out / "model", tmp_path / "copy")
    gone = out.rename(out.with_name("gone"))
    try:
        output = succeed("translate", tmp_path / "copy", stdin="\n".join(source)).stdout.splitlines()
    finally:
        gone.rename(out)
    assert sacrebleu.corpus_bleu(output, [reference]).score == pytest.approx(reported, abs=0.01)


def test_a_second_run_does_nothing_but_restore_a_missing_copy(out, home, first_run):
    before = stamps(out)
    shutil.rmtree(out / "model")
    assert succeed("recipe", "run", "cs-en-tbt", cwd=home).stdout == first_run.stdout
    assert stamps(out) == before
    assert (out / "model" / "model.npz").exists()


@pytest.mark.scenario("a changed setting redoes its step and what follows, and nothing earlier")
def test_a_changed_setting_in_a_copied_run_redoes_only_what_depends_on_it(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "copy")
    before = stamps(copy)
    change = ["cs-en-tbt", "--out", copy, "--set", "final.average=4"]
    plan = succeed("recipe", "plan", *change).stdout
    assert "run: average changed" in plan
    assert "8 of 34 steps would run" in plan
    assert "mini-batch-words: 400" in plan
    succeed("recipe", "run", *change)
    redone = {path.parent.name.rpartition("-")[0] for path, _ in stamps(copy).items() - before.items()}
    decoded = {f"report.final.{part}{stage}" for part in ("dev", "test") for stage in ("", ".plain")}
    assert redone == {"final", "fixed", *decoded, "report.perturbed", "report"}
    assert (copy / "model" / "model.npz").read_bytes() != (out / "model" / "model.npz").read_bytes()


@pytest.mark.parametrize("setting", ["beam=8", "shards=8"])
def test_a_setting_that_no_training_depends_on_retrains_nothing(out, setting):
    pending = Experiment("cs-en-tbt", out=out, settings=[setting]).pending()
    assert not {"tbt", "back"} & {node.name for node in pending}
    assert bool(pending) == (setting == "beam=8")


def test_the_other_commands_describe_the_run(out, home):
    assert "34 of 34 steps done" in succeed("recipe", "status", cwd=home).stdout
    assert "Training finished" in succeed("recipe", "logs", "cs-en-tbt", "tbt", cwd=home).stdout
    assert "mean of 8 checkpoints" in succeed("recipe", "logs", "final", "--out", out).stdout
    assert "Did you mean 'tbt'" in refuse("recipe", "logs", out, "tbtt")
    assert "demo, cpu, medium, gpu, wmt" in succeed("recipe", "list").stdout
    assert "$arch" in succeed("recipe", "show", "cs-en-tbt").stdout
    assert "arch: big" in succeed("recipe", "show", "cs-en-tbt", "--preset", "wmt").stdout
    doctor = succeed("doctor", cwd=home).stdout
    assert "v1.12.42" in doctor
    assert "runs/cs-en-tbt/model" in doctor
