"""Read one system's output: plain text, or an n-best list as Marian and Moses write it."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, islice, pairwise
from pathlib import Path

import numpy as np

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.rows import batches
from marian_wmt.corpus.text import aligned, decoded
from marian_wmt.rerank.entries import Layout
from marian_wmt.rerank.pool import Ranking, Segment

_ENTRY = re.compile(r"(?=.*[0-9]\s*$) *[0-9]+ \|\|\|.* \|\|\| ", re.DOTALL)
_ESCAPED = b"&#124;" * 3  # as `translate --n-best` writes the separator
_SAMPLE = 200


@dataclass(frozen=True)
class Output:
    """A system's ranking for each segment in turn. `scores` names their columns; plain text has None."""

    label: str
    rankings: Iterable[Ranking]
    scores: tuple[str, ...] | None = None

    @classmethod
    def read(cls, label: str, lines: Iterator[bytes]) -> "Output":
        """It is a list if most of its first lines look like entries."""
        head = list(islice(lines, _SAMPLE))
        sample = [line.decode(errors="replace") for line in head if line.strip()]
        entries = [line for line in sample if _ENTRY.match(line)]
        if 2 * len(entries) <= len(sample):
            return cls(label, (Ranking([line]) for line in decoded(chain(head, lines), Path(label))))
        layout = Layout(entries)
        return cls(label, _rankings(label, layout, chain(head, lines)), layout.names)


def segments_of(source: Iterable[str], source_label: str, outputs: Sequence[Output]) -> Iterator[Segment]:
    """Line the outputs up with the source. A list counts as one line: its first choice."""
    latest = [Ranking([])] * len(outputs)

    def choices(system: int) -> Iterator[str]:
        for ranking in outputs[system].rankings:
            latest[system] = ranking
            yield ranking.texts[0]

    names = [f"{output.label}{'' if output.scores is None else ' (in lists)'}" for output in outputs]
    for line, *_ in aligned([source, *map(choices, range(len(outputs)))], [source_label, *names]):
        yield line, tuple(latest)


def _rankings(label: str, layout: Layout, lines: Iterable[bytes]) -> Iterator[Ranking]:
    """A batch's last list may go on in the next, so it is held back."""
    texts: list[str] = []
    scores, last, first_line = np.empty((0, len(layout.names))), -1, 1
    for batch in batches(lines):
        filled = list(map(bytes.strip, batch))
        numbers, first_line = list(compress(count(first_line), filled)), first_line + len(batch)
        entries = layout.read(list(filter(None, filled)))
        steps = np.diff(entries.ids, prepend=last)
        for place in np.flatnonzero((steps != 0) & (steps != 1))[:1]:
            raise _out_of_order(f"{label}, line {numbers[place]}", entries.ids[place], steps[place])
        if len(steps) < len(numbers):
            raise UserError(
                f"{label}, line {numbers[len(steps)]}: not an entry like the list's first, which reads "
                f"`id ||| text ||| scores` with numbers for {', '.join(layout.names) or 'the scores'}. "
                "Give every line the same fields. If the file is cut short, make it again."
            )
        starts = [0, *(np.flatnonzero(steps) + len(texts)).tolist()]
        texts += _texts(entries.texts, label, numbers)
        scores, last = np.concatenate([scores, entries.scores]), last + steps.sum()
        yield from (Ranking(texts[a:b], scores[a:b]) for a, b in pairwise(starts) if b > a)
        texts, scores = texts[starts[-1] :], scores[starts[-1] :]
    yield Ranking(texts, scores)


def _texts(block: bytes, label: str, numbers: list[int]) -> list[str]:
    """Marian may write stray bytes. Only a list in another encoding is refused."""
    block = block.replace(_ESCAPED, b"|||") if b"&" in block else block
    try:
        return block.decode().split("\n")[:-1]
    except UnicodeDecodeError:
        texts = block.decode(errors="replace").split("\n")[:-1]
    broken = [number for number, text in zip(numbers, texts, strict=True) if "\ufffd" in text]
    if len(broken) > max(2, len(texts) / 2):
        raise UserError(f"{label}, line {broken[0]}: not UTF-8. Convert the file with iconv.")
    warnings.warn(f"{label}, line {broken[0]}: stray bytes were read as \ufffd.", stacklevel=1)
    return texts


def _out_of_order(place: str, given: int, step: int) -> UserError:
    last = given - step
    return UserError(
        f"{place}: the id is {given}, where {f'{last} or {last + 1}' if last >= 0 else 0} is due. Ids count "
        "the source's lines from 0, in order and without gaps. Give each system's list as a file of its own, "
        "or sort a joined one with `sort -s -n -k1,1`."
    )
