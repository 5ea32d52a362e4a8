"""Deduplicate, and filter by length, ratio and language, beside OpusFilter with the same fastText model."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from jobs import CORES, Bench, Job, script
from texts import grown, write_pairs
from timing import MARIAN_WMT, Command

PYTHON = "import sys, marian_wmt; marian_wmt.clean(*sys.argv[1:3], pair='cs-en', out=sys.argv[3])"


def opusfilter(program: str, paths: list[Path], model: Path, folder: Path) -> Command:
    """The same limits. It filters on all cores; its search for duplicates has no such option."""
    filters = [
        {"LengthFilter": {"unit": "word", "min_length": 1, "max_length": 200}},
        {"LengthRatioFilter": {"unit": "char", "threshold": 3}},
        {"FastTextFilter": {"languages": ["cs", "en"], "model_path": model}},
    ]
    unique = ["unique.cs", "unique.en"]
    steps = {
        "remove_duplicates": {"inputs": paths, "outputs": unique},
        "filter": {"inputs": unique, "outputs": ["clean.cs.gz", "clean.en.gz"], "filters": filters},
    }
    config = {
        "common": {"output_directory": folder / "peer", "default_n_jobs": CORES},
        "steps": [{"type": kind, "parameters": parameters} for kind, parameters in steps.items()],
    }
    (folder / "peer.yml").write_text(json.dumps(config, default=str))
    return [program, "--overwrite", folder / "peer.yml"]


def jobs(bench: Bench) -> Iterator[Job]:
    if not (model := os.environ.get("MARIAN_WMT_LID_MODEL")):
        raise RuntimeError("Set MARIAN_WMT_LID_MODEL to a fastText model, such as lid.176.ftz.")
    for size in bench.sizes(1000, 30_000):
        paths = write_pairs(bench.folder, "train", grown(size.count))
        peer = bench.opusfilter and opusfilter(bench.opusfilter, paths, Path(model).resolve(), bench.folder)
        yield Job(
            "Clean",
            f"{size.count:,} pairs",
            size,
            command=[MARIAN_WMT, "clean", *paths, "--pair", "cs-en", "-o", bench.out],
            step=bench.recipe(clean={"do": "clean", "data": "train", "exclude": []}),
            python=script(PYTHON, *paths, bench.out),
            peers={"OpusFilter": peer} if peer else {},
        )
