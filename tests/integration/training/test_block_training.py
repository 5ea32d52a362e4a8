"""Blocks, tags and windows of checkpoints, against the real Marian."""

import random
import re
import signal
import threading
from itertools import groupby

import pytest
from small_runs import run_in_process, step_folder

import marian_wmt
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.corpus.text import read_lines
from marian_wmt.recipe.experiment import Experiment

WORDS = {"train": 2, "back": 9, "forward": 5, "dev": 5}
"""Each kind of data has sentences of its own length, by which Marian's log gives it away."""
KINDS = {2: "authentic", 9: "back-translated", 5: "forward-translated"}
RECIPE = """
source: cs
target: en
data:
  train:   {cs: train.cs, en: train.en}
  back:    {cs: back.cs, en: back.en}
  forward: {cs: forward.cs, en: forward.en}
  dev:     {cs: dev.cs, en: dev.en}
steps:
  vocab: {do: subwords, data: back, scheme: bpe, tags: [<BT>, <auth+auth>, <auth+synth>, <synth+auth>]}
  mix:   {do: mix, authentic: train, back_translated: back, forward_translated: forward,
          order: blocks, tag_source: false}
  fit:
    do: train
    data: mix
    arch: {extends: tiny, dim-emb: 32, dec-depth: 1, mini-batch-words: 100, mini-batch: 10, lr-warmup: 20}
    marian: {after: 170u, save-freq: 4u, disp-freq: 1u, cost-type: ce-sum, max-length: 20}
"""


@pytest.fixture
def experiment(tmp_path):
    chance = random.Random(1)
    for name, words in WORDS.items():
        lines = [" ".join(chance.choices("abcdef", k=words)) for _ in range(20 if name == "dev" else 300)]
        (tmp_path / f"{name}.cs").write_text("\n".join(lines))
        (tmp_path / f"{name}.en").write_text("\n".join(lines).upper())
    (tmp_path / "r.yml").write_text(RECIPE)
    return lambda *settings: Experiment(
        str(tmp_path / "r.yml"), settings=settings, out=tmp_path / "out", hardware=Hardware(1)
    )


def blocks_seen(out):
    """From Marian's own counts of sentences and labels: each block's kind, and the updates around it."""
    log = (step_folder(out, "fit") / "marian.log").read_text()
    kinds, before = {}, (1, 0)
    for line in re.findall(r"Ep\. (\d+) : Up\. (\d+) : Sen\. ([\d,]+) : .* @ ([\d,]+) after", log):
        epoch, update, sentences, labels = (int(number.replace(",", "")) for number in line)
        batch = sentences - (before[1] if epoch == before[0] else 0)
        kinds[update], before = KINDS[labels / batch - 1], (epoch, sentences)  # no key for a mixed batch
    runs = ((kind, list(updates)) for kind, updates in groupby(kinds, kinds.get))
    return [[kind, updates[0] - 1, updates[-1]] for kind, updates in runs]


class StopsInTheSecondBlock(ProgressWriter):
    def update(self, note, fraction=None, error=""):
        if note.startswith("update 50,"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)


def test_marian_sees_the_blocks_in_order_also_after_a_resume(experiment, tmp_path, request):
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)  # a background job ignores SIGINT
    request.addfinalizer(lambda: signal.signal(signal.SIGUSR1, before))
    with pytest.raises(KeyboardInterrupt):
        run_in_process(experiment("fit.marian.after=400u"), StopsInTheSecondBlock)
    log = step_folder(tmp_path / "out", "fit") / "marian.log"
    facts = run_in_process(experiment("fit.marian.after=400u"))["fit"].facts
    assert 50 <= int(re.search(r"Resuming from update (\d+)", log.read_text())[1]) < 400
    seen = facts["blocks"]
    assert len(seen) > 5
    cycle = ["back-translated", "authentic", "forward-translated", "authentic"]
    assert [kind for kind, *_ in seen] == (cycle * 9)[: len(seen)]
    assert all(stop - start >= 8 * 4 for _, start, stop in seen[:-1])
    assert blocks_seen(tmp_path / "out") == seen


@pytest.mark.parametrize(
    "settings",
    [
        [
            "fit.marian.mini-batch-fit=true",
            "fit.marian.workspace=1",
            "fit.marian.save-freq=1u",
            "fit.marian.mini-batch=100",
            "fit.marian.mini-batch-fit-step=20",
            "fit.marian.after=14u",
        ],
        ["fit.arch.mini-batch-words=null"],
        ["fit.marian.save-freq=400t"],
    ],
)
def test_a_block_holds_eight_checkpoints_however_batches_are_sized(experiment, tmp_path, settings):
    facts = run_in_process(experiment(*settings, "fit.keep_checkpoints=999"))["fit"].facts
    whole = blocks_seen(tmp_path / "out")[:-1]
    assert whole
    for _, start, stop in whole:
        assert sum(start < update <= stop for update in facts["checkpoints"]) >= 8


def test_the_best_window_is_kept_and_the_checkpoints_between_are_pruned(experiment, tmp_path):
    done = run_in_process(
        experiment(
            *(
                "fit.windows=[1, 3]",
                "fit.keep_checkpoints=4",
                "fit.marian.save-freq=20u",
                "mix.block_checkpoints=2",
            ),
            "steps.best={do: checkpoint, of: fit, average: 3, point: best}",
            "steps.unwatched={do: checkpoint, of: fit, average: 2, point: best}",
        )
    )
    saves, windows = [*range(20, 170, 20), 170], done["fit"].facts["windows"]
    singles, triples = ([window for window in windows if len(window["updates"]) == n] for n in (1, 3))
    assert [window["updates"] for window in triples] == [saves[n : n + 3] for n in range(7)]
    top = [
        max(reversed(scored), key=lambda window: window["bleu"])["updates"] for scored in (singles, triples)
    ]
    assert done["fit"].facts["checkpoints"] == sorted({*saves[-4:], *top[0], *top[1]})
    assert done["best"].facts["updates"] == top[1]
    assert sum(done["best"].facts["mix"].values()) == 3
    assert done["unwatched"].facts["updates"] in [saves[n : n + 2] for n in (5, 6, 7)]
    assert "best on dev" in done["unwatched"].summary


@pytest.mark.parametrize(("source", "target"), [(True, False), (False, True), (True, True)])
@pytest.mark.scenario("a tag is one token in training, and never comes out of a model")
def test_tags_are_one_token_are_supplied_in_decoding_and_never_come_out(experiment, tmp_path, source, target):
    run_in_process(
        experiment(
            *(
                "mix.tags=authenticity",
                f"mix.tag_source={source}",
                f"mix.tag_target={target}",
                "mix.order=shuffled",
            ),
            *("fit.marian.after=60u", "fit.marian.save-freq=60u", "steps.model={do: checkpoint, of: fit}"),
        )
    )
    tags = {"train": "<auth+auth>", "back": "<synth+auth>", "forward": "<auth+synth>"}
    for language, tagged in (("cs", source), ("en", target)):
        lines = [
            line.split() for line in read_lines(step_folder(tmp_path / "out", "fit.data") / f"{language}.gz")
        ]
        found = {(pieces[0], len(pieces) - 1) for pieces in lines if "+" in "".join(pieces)}
        assert found == {(tag, WORDS[name]) for name, tag in tags.items() if tagged}
        dev = read_lines(step_folder(tmp_path / "out", "fit.dev") / f"{language}.gz")
        assert {line.startswith("<auth+auth> ") for line in dev} == {tagged}
    translator = marian_wmt.load(step_folder(tmp_path / "out", "model") / "model")

    def scores(**tags):
        [hypotheses] = translator.n_best(["a b"], 3, marian_wmt.Search(**tags))
        assert not any("auth" in hypothesis.text for hypothesis in hypotheses)
        return [hypothesis.score for hypothesis in hypotheses]

    side = "source_tags" if source else "target_tags"
    assert scores() == scores(**{side: ["<auth+auth>"]}) != scores(**{side: ["<synth+auth>"]})
