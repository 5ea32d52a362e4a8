"""Save and load the built-in trainer's checkpoints, as the four files in which Marian keeps its own."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing
from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints
from marian_wmt.engine.marian.architecture import complete_shape
from marian_wmt.engine.trainer.parameters import Parameters

FORMAT = 1


def save_model(path: Path, options: Mapping[str, Any], parameters: Parameters) -> None:
    """Write the weights alone, as a model that every engine reads."""
    with replacing(path) as partial:
        weights.save_weights(
            partial, complete_shape(options) | {"dim-vocabs": options["dim-vocabs"]}, parameters
        )


def save_checkpoint(
    path: Path, options: Mapping[str, Any], parameters: Parameters, optimiser: Parameters, update: int
) -> None:
    """Write all that a training needs to resume after `update`."""
    _, settings, progress, state = checkpoints.save_files(path)
    save_model(path, options, parameters)
    records = {
        settings: {**options, "precision": ["float32"], checkpoints.BUILTIN_FORMAT: FORMAT},
        progress: {"batches": update, "seed-corpus": options["seed"]},
    }
    for file, record in records.items():
        with replacing(file) as partial:
            partial.write_text(yaml.safe_dump(record), encoding="utf-8")
    with replacing(state) as partial:
        np.savez(partial, allow_pickle=False, **optimiser)


def load_optimiser(path: Path) -> Parameters:
    """Read the optimiser's state from the checkpoint whose weights are at `path`."""
    _, settings, _, state = checkpoints.save_files(path)
    if yaml.safe_load(settings.read_bytes())[checkpoints.BUILTIN_FORMAT] > FORMAT:
        raise UserError(f"{path.absolute()} was saved by a later release. Upgrade marian-wmt to resume it.")
    return dict(weights.tensors(state))
