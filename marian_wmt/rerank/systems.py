"""Tell systems apart, so that weights are applied to those that they were tuned for."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import COMPRESSED

_WORD = re.compile(r"[^\W\d_]+|\d+")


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
    shared = reduce(and_, map(Counter, rows)) if rows else Counter[str]()
    names = []
    for words in rows:
        own = list(words)
        for word in shared.elements():
            own.remove(word)
        names.append("-".join(own))
    return [
        name if name and names.count(name) == 1 else f"{name or 'system'}-{place}"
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
    new, old = ([_words(system.name) for system in systems] for systems in (given, tuned))
    fits = [
        a == b or (a not in old and b not in new and (a < b or b < a)) for a, b in zip(new, old, strict=True)
    ]
    related = any(a & b for a in new for b in old)
    if len(tuned) > 1 and not related and (_anonymous(new) or _anonymous(old)):
        warnings.warn(
            f"The files' names do not tell the systems, so they are taken as {listed}.", stacklevel=1
        )
    elif len(tuned) > 1 and not all(fits):
        place = fits.index(False)
        raise UserError(
            f"{labels[place]} looks like the system '{given[place].name}', but the weights expect "
            f"'{tuned[place].name}' there. Give the outputs in the order {listed}, or tune again. "
            f"If it is that system, write {tuned[place].name}={labels[place]}"
        )
    for system, label, wanted in zip(given, labels, tuned, strict=True):
        if system.scores != wanted.scores:
            raise UserError(
                f"{label} is {system.kind}, but '{wanted.name}' was tuned as {wanted.kind}. "
                "Make it the same way as for tuning, or tune again."
            )


def _words(name: str) -> frozenset[str]:
    return frozenset(_WORD.findall(name.lower()) or [name])


def _anonymous(names: Sequence[frozenset[str]]) -> bool:
    """Whether they are only numbers or single letters."""
    return all(word.isdigit() or len(word) == 1 or word == "system" for name in names for word in name)
