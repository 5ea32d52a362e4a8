"""A training's checkpoints: find them, resume only from a whole one, prune and average."""

import math
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing
from marian_wmt.engine import weights

MODEL = "model.npz"
BUILTIN_FORMAT = "builtin-trainer-format"
"""The option under which the built-in trainer marks its saves with their format."""
_PARTS = ("", ".yml", ".progress.yml", ".optimizer.npz")
"""What follows the name of a save's weights, in the order in which Marian writes them."""

KeepCheckpoints = Callable[[dict[int, Path]], Iterable[int]]
"""Given the saved weights by update, it picks the updates that are still needed."""


@dataclass(frozen=True)
class SavedState:
    """What a resumed training must keep from the checkpoint that it resumes from."""

    update: int
    half_precision: bool
    workspace: int
    padded_size: int
    is_builtin: bool = False
    """Whether the built-in trainer saved it. Neither trainer reads the other's optimiser state."""

    def usable_devices(self, available: int) -> int:
        """The most devices among which Marian can divide these weights evenly."""
        return max(count for count in range(1, available + 1) if self.padded_size % count == 0)


def padded_size(model: Path, half_precision: bool) -> int:
    """How many numbers Marian holds for the weights in `model`. It pads each tensor to 256 bytes."""
    unit = 128 if half_precision else 64
    return sum(unit * math.ceil(size / unit) for size in weights.tensor_sizes(model))


def numbered_file(folder: Path, update: int) -> Path:
    """The weights that a training in `folder` saved at `update`."""
    return folder / f"model.iter{update}.npz"


def numbered(folder: Path) -> dict[int, Path]:
    """The checkpoints in a training's folder by update, oldest first."""
    names = (re.fullmatch(r"model\.iter(\d+)\.npz", path.name) for path in folder.iterdir())
    return dict(sorted((int(name[1]), folder / name[0]) for name in names if name))


def saved_update(model: Path) -> int | None:
    """The update at which `model` and its training state were saved, unless the save was cut short."""
    _, _, progress, optimizer = parts = save_files(model)
    try:
        state = yaml.safe_load(progress.read_bytes())
        whole = "seed-corpus" in state and zipfile.is_zipfile(model) and zipfile.is_zipfile(optimizer)
    except (FileNotFoundError, TypeError, yaml.YAMLError):
        return None
    whole = whole and all(part.exists() for part in parts)
    if model.name == MODEL and whole:  # overwritten by each save, so it may be a mix of two
        times = [part.stat().st_mtime_ns for part in parts]
        whole = times == sorted(times)
    return int(state["batches"]) if whole else None


def restore(folder: Path) -> SavedState | None:
    """Make the newest sound checkpoint the one that Marian resumes from, and describe it, if there is one."""
    latest = folder / MODEL
    saves = {update: path for path in (latest, *numbered(folder).values()) if (update := saved_update(path))}
    update = next((update for update in sorted(saves, reverse=True) if is_finite(saves[update])), 0)
    for later, path in numbered(folder).items():
        if later > update or not zipfile.is_zipfile(path):
            _delete(path, "*")
    if not update:
        for part in save_files(latest):
            part.unlink(missing_ok=True)
        return None
    if saves[update] != latest:
        for saved, part in zip(save_files(saves[update]), save_files(latest), strict=True):
            with replacing(part) as partial:
                shutil.copyfile(saved, partial)
    options = yaml.load(save_files(latest)[1].read_bytes(), yaml.BaseLoader)
    half = options["precision"][0] == "float16"
    return SavedState(
        update, half, int(options["workspace"]), padded_size(latest, half), BUILTIN_FORMAT in options
    )


def prune(folder: Path, resumed: int, before: int, keep: KeepCheckpoints) -> None:
    """Delete the checkpoints before update `before` that `keep` does not pick, and old optimiser states.

    The newest of them is first checked to be whole, if it was saved since the training `resumed`.
    """
    updates = {update: path for update, path in numbered(folder).items() if update < before}
    saves = list(updates.values())
    if max(updates, default=0) > resumed and saved_update(saves[-1]) is None:
        raise UserError(f"Marian did not write all of {saves[-1]}. Check the disk and run the command again.")
    for path in saves[:-1]:
        _delete(path, ".*")
    thin_out(updates, keep)


def thin_out(saves: dict[int, Path], keep: KeepCheckpoints) -> None:
    """Delete the checkpoints that `keep` does not pick."""
    for update in saves.keys() - keep(saves):
        saves[update].unlink()


def is_finite(model: Path) -> bool:
    """Whether `model` reads to its end with no NaN or infinity."""
    try:
        return sum(1 for _ in weights.tensors(model)) > 0
    except UserError:
        return False


def average(models: Sequence[Path], output: Path) -> None:
    """Write the mean of `models`, holding one model and one tensor in memory."""
    import numpy as np

    if not models:
        raise UserError("there is no checkpoint to average. Delete the training's folder to have it redone.")
    mean = {name: tensor.astype(np.float32) / len(models) for name, tensor in weights.tensors(models[0])}
    for model in models[1:]:
        for name, tensor in weights.tensors(model):
            mean[name] += tensor.astype(np.float32) / len(models)
    with np.load(models[-1]) as last, replacing(output) as partial:
        np.savez(partial, **mean, **{weights.CONFIG: last[weights.CONFIG]})


def store_as_float16(model: Path) -> None:
    """Halve the size of a checkpoint that is kept only to be averaged. Marian reads float16 too."""
    import numpy as np

    def halved(tensor: Any) -> Any:
        fits = tensor.dtype == np.float32 and np.abs(tensor).max(initial=0) < np.finfo(np.float16).max
        return tensor.astype(np.float16) if fits else tensor

    with np.load(model) as archive, replacing(model) as partial:
        np.savez(partial, **{name: halved(archive[name]) for name in archive.files})


def save_files(model: Path) -> list[Path]:
    """The files of one save: its weights, its options, its progress and its optimiser's state."""
    return [model.with_name(model.name + ending) for ending in _PARTS]


def _delete(model: Path, ending: str) -> None:
    for path in model.parent.glob(model.name + ending):
        path.unlink()
