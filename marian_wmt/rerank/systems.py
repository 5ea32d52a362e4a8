"""The systems to combine: open their outputs, name them, and check them against a reranker's weights.

Each output is plain text or an n-best list.
"""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice
from operator import and_
from os.path import commonprefix
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.formats.detection import InputFile, n_best_entries
from marian_wmt.corpus.formats.n_best import NBestLayout
from marian_wmt.corpus.inputs import GivenText, given_raw_lines, opened
from marian_wmt.corpus.text import COMPRESSED, aligned, decoded
from marian_wmt.rerank.pool import Ranking, SegmentLists
from marian_wmt.rerank.weights import MemberSystem

Outputs = Sequence[GivenText] | Mapping[str, GivenText]
"""One text for each system, in a list or by name."""

_JUDGED_LINES = 200
_WORD = re.compile(r"[^\W\d_]+|\d+")
_UNNAMED = "system"


@dataclass(frozen=True)
class SystemOutput:
    """A system's ranking for each segment in turn. `scores` names their columns; plain text has None."""

    label: str
    rankings: Iterable[Ranking]
    scores: tuple[str, ...] | None = None

    @classmethod
    def read(cls, text: GivenText, name: str) -> "SystemOutput":
        """Open an output. It is an n-best list if most of its first lines look like entries."""
        text = opened(text)
        if isinstance(text, InputFile) and text.format == "n-best":
            label, lines = text.label, text.lines()
        else:
            label, lines = given_raw_lines(text, f"'{name}'")
        head = list(islice(lines, _JUDGED_LINES))
        entries = n_best_entries([line.decode(errors="replace") for line in head])
        if not entries:
            return cls(label, (Ranking([line]) for line in decoded(chain(head, lines), Path(label))))
        layout = NBestLayout(entries)
        lists = layout.lists(chain(head, lines), label)
        return cls(label, (Ranking(texts, scores) for texts, scores in lists), layout.names)


def named_outputs(outputs: Outputs) -> Mapping[str, GivenText]:
    """Give each system a name. Those without one are named after their files, or else numbered."""
    if isinstance(outputs, str | os.PathLike) or not outputs:
        raise UserError("Give a list of outputs, with a path or a list of lines for each system.")
    if isinstance(outputs, Mapping):
        return outputs
    paths = [Path(text) if isinstance(text, str | os.PathLike) else Path() for text in outputs]
    return dict(zip(names_of(paths), outputs, strict=True))


def open_outputs(outputs: Outputs) -> tuple[list[MemberSystem], list[SystemOutput]]:
    """Open every system's output, and describe the systems."""
    by_name = {name: SystemOutput.read(text, name) for name, text in named_outputs(outputs).items()}
    return [MemberSystem(name, output.scores) for name, output in by_name.items()], list(by_name.values())


def segments_of(
    source: Iterable[str], source_label: str, outputs: Sequence[SystemOutput]
) -> Iterator[SegmentLists]:
    """Line the outputs up with the source. In that, a list counts as one line: its first choice."""
    latest = [Ranking([])] * len(outputs)

    def choices(system: int) -> Iterator[str]:
        for ranking in outputs[system].rankings:
            latest[system] = ranking
            yield ranking.texts[0]

    names = [f"{output.label}{'' if output.scores is None else ' (in lists)'}" for output in outputs]
    for line, *_ in aligned([source, *map(choices, range(len(outputs)))], [source_label, *names]):
        yield SegmentLists(line, tuple(latest))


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


def check_systems(
    given: Sequence[MemberSystem], labels: Sequence[str], tuned: Sequence[MemberSystem]
) -> None:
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
    """Find the places where the names differ by more than an added word, or a start or end that all share."""
    cores = zip(_cores(new), _cores(old), strict=True)
    words = [[set(_WORD.findall(name)) for name in names] for names in (new, old)]
    return [
        place
        for place, ((core, other), a, b) in enumerate(zip(cores, *words, strict=True))
        if core != other and a != b and (a in words[1] or b in words[0] or not (a < b or b < a))
    ]


def _cores(names: Sequence[str]) -> list[str]:
    """Strip the start and the end that all the names share."""
    start = len(commonprefix(names))  # noqa: RUF071
    end = len(commonprefix([name[::-1] for name in names]))  # noqa: RUF071
    return [name[start : len(name) - end] for name in names]


def _numbered(names: Sequence[str]) -> bool:
    return all(name.removeprefix(f"{_UNNAMED}-").isdigit() for name in names)
