"""Time cleaning beside OpusFilter, and at ten times the size.

python benchmarks/clean.py [peer] [scale] [shuffle] [--opusfilter PATH]

MARIAN_WMT_LID_MODEL must name the model, which both tools use. OpusFilter needs an environment of its own:
`pip install opusfilter fasttext-community`. Without it, only marian-wmt is timed.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from itertools import chain, count, islice
from pathlib import Path

from timing import Command, measure, race

from marian_wmt import Hardware
from marian_wmt.corpus.rows import read_rows, write_rows

COMMAND = Path(sys.executable).with_name("marian-wmt")
NEWS = Path(__file__).resolve().parents[2] / "shared" / "data" / "newstest-cs-en"
PYTHON = "import sys, marian_wmt; marian_wmt.clean(*sys.argv[1:3], pair='cs-en', out=sys.argv[3])"
RECIPE = "source: cs\ntarget: en\nsteps:\n  clean: {do: clean, data: train, exclude: []}\n"
SHUFFLE = """
import collections, pathlib, sys
from marian_wmt.corpus.sampling import shuffled
lines = (b"%250d" % n for n in range(int(sys.argv[1])))
collections.deque(shuffled(lines, 1, pathlib.Path(sys.argv[2])), 0)
"""


def write_corpus(folder: Path, size: int) -> list[Path]:
    """The news pairs over and over, numbered by round so that they are no duplicates."""
    years = [
        read_rows([path, path.with_name(path.name.replace(".cs", ".en"))])
        for path in sorted(NEWS.glob("*.cs.gz"))
    ]
    pairs = list(chain(*years))
    rows = ((b"%b %d" % (cs, n), b"%b %d" % (en, n)) for n in count() for cs, en in pairs)
    paths = [folder / "train.cs.gz", folder / "train.en.gz"]
    write_rows(paths, islice(rows, size))
    return paths


def opusfilter(program: str, paths: list[Path], folder: Path) -> Command:
    """The same limits. It filters on all cores; its search for duplicates has no such option."""
    model = str(Path(os.environ["MARIAN_WMT_LID_MODEL"]).resolve())
    filters = [
        {"LengthFilter": {"unit": "word", "min_length": 1, "max_length": 200}},
        {"LengthRatioFilter": {"unit": "char", "threshold": 3}},
        {"FastTextFilter": {"languages": ["cs", "en"], "model_path": model}},
    ]
    unique = ["unique.cs", "unique.en"]
    steps = {
        "remove_duplicates": {"inputs": list(map(str, paths)), "outputs": unique},
        "filter": {"inputs": unique, "outputs": ["clean.cs.gz", "clean.en.gz"], "filters": filters},
    }
    config = {
        "common": {"output_directory": str(folder / "peer"), "default_n_jobs": Hardware.visible().cores},
        "steps": [{"type": kind, "parameters": parameters} for kind, parameters in steps.items()],
    }
    (folder / "peer.yml").write_text(json.dumps(config))
    return [program, "--overwrite", folder / "peer.yml"]


def command(paths: list[Path], folder: Path) -> Command:
    return [COMMAND, "clean", *paths, "--pair", "cs-en", "-o", folder / "out"]


def peer(folder: Path, program: str | None) -> None:
    (folder / "clean.yml").write_text(RECIPE)
    measure(command(write_corpus(folder, 100), folder))  # compiles
    for size in (30_000, 300_000):
        paths = write_corpus(folder, size)
        commands = {
            "command": command(paths, folder),
            "Python": [sys.executable, "-c", PYTHON, *paths, folder / "out"],
            "recipe, with its read step": [
                *(
                    COMMAND,
                    "recipe",
                    "run",
                    folder / "clean.yml",
                    "--data",
                    folder,
                    "--out",
                    folder / str(size),
                )
            ],
        }
        if program:
            commands["OpusFilter"] = opusfilter(program, paths, folder)
        for name, timing in race(commands, runs=1).items():
            print(f"{size:9,} pairs  {name:27} {timing}", flush=True)


def scale(folder: Path) -> None:
    for size in (300_000, 3_000_000):
        print(
            f"{size:9,} pairs  {'command':27} {measure(command(write_corpus(folder, size), folder))}",
            flush=True,
        )


def shuffle(folder: Path) -> None:
    for size in (300_000, 3_000_000):
        print(
            f"{size:9,} pairs  {'shuffle':27} {measure([sys.executable, '-c', SHUFFLE, str(size), folder])}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("jobs", nargs="*", default=["peer", "scale", "shuffle"])
    parser.add_argument("--opusfilter", default=shutil.which("opusfilter"))
    options = parser.parse_args()
    if not os.environ.get("MARIAN_WMT_LID_MODEL"):
        parser.error("set MARIAN_WMT_LID_MODEL")
    jobs = {"peer": lambda folder: peer(folder, options.opusfilter), "scale": scale, "shuffle": shuffle}
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[job](Path(scratch))
