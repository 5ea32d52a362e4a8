"""How soon priming lets Marian pass its plain self on Multi30k, each on one core at the same time.

The recipe runs from scratch for each length. Its time includes cleaning, subwords, priming and the report.
"""

import argparse
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from features.translate import marian
from texts import DATA
from timing import MARIAN_WMT, Command, measure

from marian_wmt.corpus.text import read_lines
from marian_wmt.engine.marian import checkpoints
from marian_wmt.scoring.comparison import compare

CORPUS = DATA / "multi30k"
RECIPE = Path(__file__).parent / "recipes" / "first-model.yml"
PLAIN = """--type transformer --enc-depth 2 --dec-depth 2 --dim-emb 128 --transformer-dim-ffn 512
--transformer-ffn-activation relu --transformer-heads 4 --dim-vocabs 4000 4000 --tied-embeddings-all
--transformer-dropout 0.1 --label-smoothing 0.1 --cost-type ce-mean-words --learn-rate 0.003 --lr-warmup 600
--lr-decay-inv-sqrt 600 --optimizer-params 0.9 0.98 1e-9 --clip-norm 0 --mini-batch-words 1000
--mini-batch 300 --maxi-batch 100 --max-length 100 --after 8e --save-freq 150 --seed 1 --sync-sgd
--shuffle-in-ram"""
DRAWN = "{prime: false, learn-rate: 0.003, lr-warmup: 400}"
TRIALS = {
    "1 epoch": ["baseline_length=1e"],
    "1.5 epochs": ["baseline_length=1.5e"],
    "1.5 epochs, not primed": ["baseline_length=1.5e", f"baseline.marian={DRAWN}"],
}


def minutes(core: int, command: Command) -> float:
    return measure(["taskset", "-c", str(core), *command]).cpu / 60


def plain_marian(folder: Path, core: int) -> None:
    folder.mkdir(parents=True)
    common = ["--vocabs", *[folder / "vocab.spm"] * 2, "--cpu-threads", 1, "--workspace", 256]
    files = ["--train-sets", CORPUS / "train.cs.gz", CORPUS / "train.en.gz", "--model", folder / "model.npz"]
    spent = minutes(core, marian("train", *PLAIN.split(), *files, *common))
    saves = [*checkpoints.numbered(folder).values(), folder / "model.npz"]
    checkpoints.average(saves[-8:], folder / "mean.npz")
    files = [
        "--models",
        folder / "mean.npz",
        "--input",
        CORPUS / "test.cs.gz",
        "--output",
        folder / "test.en",
    ]
    search = ["--beam-size", 4, "--normalize", 1, "--mini-batch", 32, "--maxi-batch-sort", "src"]
    minutes(core, marian("decode", *files, *search, *common))
    output, reference = (list(read_lines(path)) for path in (folder / "test.en", CORPUS / "test.en.gz"))
    [system] = compare({"plain": output}, [reference], ("cs", "en")).as_json()["systems"]
    print(f"| Plain Marian, 8 epochs | {spent:.1f} | {system['bleu']:.2f} |", flush=True)


def first_models(folder: Path, core: int) -> None:
    for number, (name, settings) in enumerate(TRIALS.items(), 1):
        out = folder / f"trial{number}"
        command = [MARIAN_WMT, "recipe", "run", RECIPE, "--data", CORPUS, "--preset", "cpu", "--out", out]
        spent = minutes(core, [*command, *(f"--set={setting}" for setting in settings)])
        scores = json.loads((out / "results.json").read_text())["systems"]["final"]["test"]
        print(f"| The first model, {name} | {spent:.1f} | {scores['bleu']:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder for the runs")
    folder = parser.parse_args().folder
    one, other, *_ = sorted(os.sched_getaffinity(0))
    print("| System | CPU minutes | Test BLEU |\n|---|---|---|", flush=True)
    with ThreadPoolExecutor() as pool:
        for side in [
            pool.submit(plain_marian, folder / "plain", one),
            pool.submit(first_models, folder, other),
        ]:
            side.result()


if __name__ == "__main__":
    main()
