"""The result of tuning, and its file."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import read_record, write_record
from marian_wmt.rerank.systems import System

FORMAT = 1
FILE = "reranker.json"
"""What a model folder calls its weights."""


class Aid(NamedTuple):
    """A model, language model or lexicon that features come from."""

    path: Path
    digest: str


@dataclass(frozen=True)
class Weights:
    """A candidate replaces the `baseline` system's first choice if its weighted sum is `margin` higher."""

    pair: tuple[str, str]
    systems: tuple[System, ...]
    baseline: str
    margin: float | None
    """None if the guard found no gain: then the baseline's choice always stands."""
    weights: Mapping[str, float]
    """By feature, in its own units."""
    tuning: Mapping[str, Any]
    """What was measured. Applying does not read it."""
    aids: Mapping[str, Aid] = field(default_factory=dict)
    """Under `lm`, `lex`, `models:NAME` and `reverse:NAME`."""
    n_best: int | None = None
    """The length of each model's list, where a model folder makes the lists itself."""

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys(name.partition(":")[0] for name in self.weights))

    def save(self, path: str | PathLike[str]) -> None:
        """Aids inside the file's folder get relative paths, so that the folder can be moved."""
        record, folder = asdict(self), Path(path).resolve().parent
        for name, (place, digest) in self.aids.items():
            inside = place.resolve().is_relative_to(folder)
            written = place.resolve().relative_to(folder) if inside else place.resolve()
            record["aids"][name] = {"path": str(written), "digest": digest}
        record["tuning"] = record.pop("tuning")
        write_record(Path(path), FORMAT, record)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Weights":
        file = Path(path)
        record = read_record(file, FORMAT)
        try:
            source, target = map(str, record["pair"])
            systems = [
                System(str(system["name"]), None if system["scores"] is None else tuple(system["scores"]))
                for system in record["systems"]
            ]
            if record["baseline"] not in (system.name for system in systems):
                raise ValueError("the baseline is none of the systems")
            folder = file.resolve().parent
            return cls(
                (source, target),
                tuple(systems),
                record["baseline"],
                None if record["margin"] is None else _number(record["margin"]),
                {name: _number(weight) for name, weight in record["weights"].items()},
                record["tuning"],
                {name: Aid(folder / aid["path"], aid["digest"]) for name, aid in record["aids"].items()},
                record["n_best"],
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"no {error}" if isinstance(error, KeyError) else error
            raise UserError(
                f"{file} is not a reranker's weights ({cause}). Make it with `rerank tune`."
            ) from error


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is not a number")
    return number
