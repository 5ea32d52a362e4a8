"""Size a training's blocks by its batches and checkpoints, and write its data in that order."""

import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from marian_wmt.core.files import read_record, write_record
from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.rows import read_rows, write_rows
from marian_wmt.engine import training
from marian_wmt.engine.marian import Marian, Options
from marian_wmt.engine.training_options import MODEL, TrainingFiles, limits
from marian_wmt.training import blocks

FILE = "blocks.json"
FORMAT = 1
DATA = ("blocks.source.gz", "blocks.target.gz")
TRIAL_UPDATES = 30
TRIAL_MARGIN = 1.1
WINDOWS_PER_BLOCK = 8
"""At least, so that rounding a block to whole windows adds little."""


@dataclass(frozen=True)
class Part:
    """One kind of data, with its mean lengths in pieces, the end mark included."""

    lines: int
    source_length: float
    target_length: float


def arrange(
    parts: Mapping[str, Part],
    checkpoints: int,
    options: Options,
    files: TrainingFiles,
    folder: Path,
    hardware: Hardware,
) -> tuple[list[blocks.Block], Options, TrainingFiles]:
    """Write blocks of at least `checkpoints` saves into `folder`; return them, and what to train them with.

    `files` hold the `parts` one after another, each shuffled. A resumed training finds its blocks unchanged.
    """
    source, target = (folder / name for name in DATA)
    if not all(path.exists() for path in (source, target, folder / FILE)):
        per_save = _lines_per_save(parts, options, files, folder, hardware)
        least = {kind: math.ceil(checkpoints * count) for kind, count in per_save.items()}
        batch = options.get("mini-batch", 64)
        batches = max(
            1, min(options.get("maxi-batch", 100), min(least.values()) // WINDOWS_PER_BLOCK // batch)
        )
        lines = {kind: part.lines for kind, part in parts.items()}
        layout = blocks.lay_out(lines, least, batches * batch)
        write_rows([source, target], blocks.in_turns(layout, lines, lambda: read_rows(files.train)))
        write_record(folder / FILE, FORMAT, {"maxi-batch": batches, "blocks": layout})
    record = read_record(folder / FILE, FORMAT)
    layout = [(kind, count) for kind, count in record["blocks"]]
    return (
        layout,
        options | {"shuffle": "batches", "maxi-batch": record["maxi-batch"]},
        replace(files, train=(source, target), pairs=sum(count for _, count in layout)),
    )


def _lines_per_save(
    parts: Mapping[str, Part], options: Options, files: TrainingFiles, folder: Path, hardware: Hardware
) -> dict[str, float]:
    """The most lines of each kind that Marian reads between two checkpoints."""
    interval = limits(options.get("save-freq", 10_000))
    labels, updates = interval.get("t"), interval.get("u", 1)
    if not labels and options.get("mini-batch-fit"):
        labels = updates * TRIAL_MARGIN * _fitted_batch(options, files, folder, hardware)
    if labels:
        return {kind: labels / part.target_length for kind, part in parts.items()}
    if words := options.get("mini-batch-words"):  # a batch ends with the line that passes the limit
        return {kind: updates * (words / part.source_length + 1) for kind, part in parts.items()}
    return dict.fromkeys(parts, updates * options.get("mini-batch", 64))


def _fitted_batch(options: Options, files: TrainingFiles, folder: Path, hardware: Hardware) -> float:
    """Target pieces per update. Marian fits batches to the device, so only a short training can tell."""
    brief = options | {"after": f"{TRIAL_UPDATES}u", "shuffle": "batches", "valid-metrics": ["ce-mean-words"]}
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as trial:
        training.train(Marian.locate(), brief, files, Path(trial), hardware, lambda _: (), lambda _: None)
        progress = yaml.safe_load((Path(trial) / f"{MODEL}.progress.yml").read_bytes())
    return float(progress["labels-total"] / progress["batches"])
