"""Prove on a toy language that the whole pipeline works on this machine, and measure its speed."""

import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.text import write_lines
from marian_wmt.demo.corpus import sentences
from marian_wmt.engine.marian import training_log
from marian_wmt.engine.marian.config import TrainingData
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.marian.settings import CorpusSize, TrainingSettings
from marian_wmt.engine.marian.training import LOG, self_test, train
from marian_wmt.model.engines import EngineOptions
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.layer import translate_texts
from marian_wmt.model.network import Network
from marian_wmt.model.scorer import ModelScorer
from marian_wmt.recipe import catalog
from marian_wmt.scoring.bleu import Bleu

RECIPE = catalog.RECIPES / "parts" / "benchmark.yml"
TEST_LINES = 1000
LEAST_BLEU = 60
LEAST_AGREEMENT = 0.95
"""The share of lines that must equal the CPU's. Half precision may break a close tie the other way."""
SCORE_TOLERANCE = 0.01
_BASE = {"dim-emb": 512, "transformer-dim-ffn": 2048, "enc-depth": 6, "dec-depth": 6, "mini-batch-fit": True}
_SMALL = {"dim-emb": 128, "transformer-dim-ffn": 512, "enc-depth": 2, "dec-depth": 2, "mini-batch-words": 400}


@dataclass(frozen=True)
class BenchmarkResult:
    """The outcome of one stage of the benchmark."""

    stage: str
    finding: str
    words_per_second: float | None = None
    passed: bool = True


def run_benchmark(folder: Path, hardware: Hardware) -> Iterator[BenchmarkResult]:
    """Run the stages in the empty `folder`, and yield each one's result as it ends."""
    began = time.monotonic()
    self_test(Marian.locate(), hardware)
    yield BenchmarkResult(
        "start", f"Marian's first start on {hardware} took {time.monotonic() - began:.0f} s"
    )
    yield from _run_recipe(folder / "run")
    yield from _compare_with_cpu(ModelFolder.open(folder / "run"), hardware)
    yield _time_training(folder / "speed", hardware)


def _run_recipe(out: Path) -> Iterator[BenchmarkResult]:
    """Run the recipe as a user would, stop it after its first checkpoint, and run it again."""
    command = [sys.executable, "-P", "-m", "marian_wmt", "recipe", "run", str(RECIPE), "--out", str(out)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        try:
            while first.poll() is None and not any(out.glob("steps/reverse-*/model.iter*.optimizer.npz")):
                time.sleep(0.02)
        finally:
            first.terminate()
    second = subprocess.run(command, capture_output=True, text=True, check=False)
    if second.returncode:
        raise UserError(f"the benchmark's recipe failed: {second.stderr.rpartition('Error: ')[2].strip()}")
    reverse, forward = (next(out.glob(f"steps/{name}-*/{LOG}")) for name in ("reverse", "forward"))
    yield BenchmarkResult("train", "a tiny model, on tagged back-translations too", _training_speed(forward))
    resumed = re.search(r"Resuming from update \d+", reverse.read_text(encoding="utf-8", errors="replace"))
    yield BenchmarkResult("resume", resumed[0].lower() if resumed else "did not resume", passed=bool(resumed))


def _compare_with_cpu(model: ModelFolder, hardware: Hardware) -> Iterator[BenchmarkResult]:
    """Decode and score with Marian on `hardware`, and again with CTranslate2 in float32 on the cores."""
    pairs = list(sentences("test", TEST_LINES, 1))
    sources, references = ([pair[language] for pair in pairs] for language in ("cs", "en"))
    words = sum(len(line.split()) for line in sources)
    here = EngineOptions(hardware, "marian")
    on_cpu = EngineOptions(Hardware(hardware.cores), "ctranslate2", exact=True)

    network = Network(ModelEnsemble([model]), here)
    translate_texts(network, sources)  # this starts Marian on every device, which is not to be timed
    began = time.monotonic()
    translations = translate_texts(network, sources)
    speed = words / (time.monotonic() - began)
    bleu = Bleu("en").corpus_score(translations, [references])
    yield BenchmarkResult("decode", f"{bleu:.1f} BLEU", speed, bleu >= LEAST_BLEU)

    expected = translate_texts(Network(ModelEnsemble([model]), on_cpu), sources)
    same = sum(ours == theirs for ours, theirs in zip(translations, expected, strict=True)) / len(sources)
    yield BenchmarkResult(
        "compare", f"{same:.1%} of the lines equal the CPU's", passed=same >= LEAST_AGREEMENT
    )

    began = time.monotonic()
    scores = ModelScorer(model, here).score(sources, references)
    speed = words / (time.monotonic() - began)
    both = zip(scores, ModelScorer(model, on_cpu).score(sources, references), strict=True)
    gap = max(abs(ours - theirs) for (ours, _), (theirs, _) in both)
    yield BenchmarkResult(
        "score", f"within {gap:.4f} of the CPU's log-probabilities", speed, gap <= SCORE_TOLERANCE
    )


def _time_training(folder: Path, hardware: Hardware) -> BenchmarkResult:
    """Train a model of realistic size on random text, since the toy model leaves a GPU mostly idle."""
    name, shape, size = (
        ("Transformer Base", _BASE, 32_000) if hardware.gpus else ("a small model", _SMALL, 4000)
    )
    folder.mkdir()
    text, dev, vocabulary = folder / "text", folder / "dev", folder / "vocab"
    chance, pieces = random.Random(1), [str(number) for number in range(size - 2)]
    count = 40_000 * len(hardware.gpus) or 2000
    lines = [" ".join(chance.choices(pieces, k=chance.randint(5, 45))) for _ in range(count)]
    write_lines(text, lines)
    write_lines(dev, lines[:10])
    write_lines(vocabulary, ["</s>", "<unk>", *pieces])
    brief = {"after": "40u", "disp-freq": "10u", "valid-metrics": ["ce-mean-words"], "lr-warmup": 1000}
    batches = {"max-length": 50, "mini-batch": 1000}
    data = TrainingData((text, text), (dev, dev), (vocabulary, vocabulary), CorpusSize(count, 26, 26), size)
    devices = hardware if hardware.gpus else Hardware(min(hardware.cores, 8))
    train(Marian.locate(), TrainingSettings.parse(shape | brief | batches), data, folder, devices)
    return BenchmarkResult("speed", f"training {name} on {devices}", _training_speed(folder / LOG))


def _training_speed(log: Path) -> float:
    events = map(training_log.parse, log.read_text(encoding="utf-8", errors="replace").split("\n"))
    return median(event.words_per_second for event in events if isinstance(event, training_log.Update))
