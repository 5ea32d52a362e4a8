"""Tell systems apart, so that weights are applied to those that they were tuned for."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from os.path import commonprefix
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import COMPRESSED

_WORD = re.compile(r"[^\W\d_]+|\d+")
_UNNAMED = "system"


@dataclass(frozen=True)
class System:
    """`scores` names those in its n-best lists, and is None if it gives plain text."""

    name: str
    scores: tuple[str, ...] | None = None

    @property
    def kind(self) -> str:
        if self.scores is None:
            return "plain text"
        return f"an n-best list with the scores {', '.join(self.scores)}"


def names_of(paths: Sequence[Path]) -> list[str]:
    """Name each file by what sets it apart: `dev/big.en` and `dev/base.en` are `big` and `base`.

    What the files share, such as the name of the test set, is dropped. Folders count only where they have to.
    """
    bare = [path.with_suffix("") if path.suffix.lower() in COMPRESSED else path for path in paths]
    distinct = len({path.stem for path in bare}) == len(bare) or len({path.parent for path in bare}) == 1
    rows = [_WORD.findall(path.name if distinct else str(path.absolute())) for path in bare]
    for word in reduce(and_, map(Counter, rows)).elements():
        for words in rows:
            words.remove(word)
    names = ["-".join(words) for words in rows]
    return [
        (name or _UNNAMED) if names.count(name) == 1 else f"{name or _UNNAMED}-{place}"
        for place, name in enumerate(names, 1)
    ]


def check_systems(given: Sequence[System], labels: Sequence[str], tuned: Sequence[System]) -> None:
    """Refuse another number, order or kind of system. `labels` says where each of `given` comes from."""
    listed = ", ".join(system.name for system in tuned)
    if len(given) != len(tuned):
        raise UserError(
            f"The weights are for {len(tuned)} system(s) ({listed}), but {len(given)} were given. "
            "Give one output of each, in that order, or tune again."
        )
    new, old = ([system.name.lower() for system in systems] for systems in (given, tuned))
    odd = _misfits(new, old) if len(tuned) > 1 else []
    if odd and not set(new) & set(old) and _numbered(new) != _numbered(old):
        warnings.warn(
            f"The names do not tell the systems apart, so they are taken as {listed}.", stacklevel=1
        )
    elif odd:
        name, label = tuned[odd[0]].name, labels[odd[0]]
        raise UserError(
            f"{label} looks like the system '{given[odd[0]].name}', but the weights expect '{name}' there. "
            f"Give the outputs in the order {listed}, or tune again. "
            f"If it is that system, write {name}={label}"
        )
    for system, label, wanted in zip(given, labels, tuned, strict=True):
        if system.scores != wanted.scores:
            raise UserError(
                f"{label} is {system.kind}, but '{wanted.name}' was tuned as {wanted.kind}. "
                "Make it the same way as for tuning, or tune again."
            )


def _misfits(new: Sequence[str], old: Sequence[str]) -> list[int]:
    """The places where the names differ by more than an added word, or a start or end that all share."""
    cores = zip(_cores(new), _cores(old), strict=True)
    words = [[set(_WORD.findall(name)) for name in names] for names in (new, old)]
    return [
        place
        for place, ((core, other), a, b) in enumerate(zip(cores, *words, strict=True))
        if core != other and a != b and (a in words[1] or b in words[0] or not (a < b or b < a))
    ]


def _cores(names: Sequence[str]) -> list[str]:
    start, end = (len(commonprefix([name[::step] for name in names])) for step in (1, -1))  # noqa: RUF071
    return [name[start : len(name) - end] for name in names]


def _numbered(names: Sequence[str]) -> bool:
    return all(name.removeprefix(f"{_UNNAMED}-").isdigit() for name in names)
