"""Save and load the built-in trainer's checkpoints, as the four files in which Marian keeps its own."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing
from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints
from marian_wmt.engine.marian.architecture import complete_shape
from marian_wmt.engine.trainer.parameters import Parameters
from marian_wmt.engine.trainer.validation import Stalls

FORMAT = 1


def save_model(path: Path, options: Mapping[str, Any], parameters: Parameters) -> None:
    """Write the weights alone, as a model that every engine reads."""
    with replacing(path) as partial:
        weights.save_weights(
            partial, complete_shape(options) | {"dim-vocabs": options["dim-vocabs"]}, parameters
        )


class TrainerState(NamedTuple):
    """What a training needs, beside its weights, to resume after `update`."""

    update: int
    optimiser: Parameters
    stalls: Stalls


def save_checkpoint(
    path: Path, options: Mapping[str, Any], parameters: Parameters, state: TrainerState
) -> None:
    """Write the four files of a save."""
    _, settings, progress, optimiser = checkpoints.save_files(path)
    optimiser.unlink(missing_ok=True)  # so that a save that is cut short cannot pass for whole
    save_model(path, options, parameters)
    records = {
        settings: {**options, "precision": ["float32"], checkpoints.BUILTIN_FORMAT: FORMAT},
        progress: {"batches": state.update, "seed-corpus": options["seed"], "stalls": asdict(state.stalls)},
    }
    for file, record in records.items():
        with replacing(file) as partial:
            partial.write_text(yaml.safe_dump(record), encoding="utf-8")
    with replacing(optimiser) as partial:
        np.savez(partial, allow_pickle=False, **state.optimiser)


def load_state(path: Path) -> TrainerState:
    """Read the state from the checkpoint whose weights are at `path`."""
    _, settings, progress, optimiser = checkpoints.save_files(path)
    if yaml.safe_load(settings.read_bytes())[checkpoints.BUILTIN_FORMAT] > FORMAT:
        raise UserError(f"{path.absolute()} was saved by a later release. Upgrade marian-wmt to resume it.")
    record = yaml.safe_load(progress.read_bytes())
    return TrainerState(record["batches"], dict(weights.tensors(optimiser)), Stalls(**record["stalls"]))
