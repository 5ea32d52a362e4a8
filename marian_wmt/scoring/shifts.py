"""TER's greedy search for phrases to move, for many pairs in step, with tercom's limits and tie-breaks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marian_wmt.scoring.edit_distance import Alignment, Pairs, align, distances
from marian_wmt.scoring.ngrams import Ints, lengths

MAX_PHRASE = 10
MAX_DISTANCE = 50
MAX_TRIES = 1000
_GROUP_CELLS = 1 << 21
_TRIAL_CELLS = 1 << 17


class Moves(NamedTuple):
    """In hypothesis `pair`, move `size` words from `start` to `target`."""

    pair: Ints
    start: Ints
    size: Ints
    target: Ints

    def select(self, chosen: Ints | NDArray[np.bool_] | slice) -> "Moves":
        """Keep the chosen moves."""
        return Moves(*(array[chosen] for array in self))


def count_edits(pairs: Sequence[tuple[bytes, bytes]]) -> Ints:
    """Count the moves, insertions, deletions and substitutions that make each hypothesis its reference."""
    sizes = np.array([lengths(side) for side in zip(*pairs, strict=True)])
    edits: Ints = sizes.max(axis=0)  # right already where one side is empty
    for group in _groups(sizes):
        hypotheses, references = zip(*(pairs[i] for i in group), strict=True)
        edits[group] = _search(Pairs(_pad(hypotheses, -1), _pad(references, -2), *sizes[:, group]))
    return edits


def _groups(sizes: Ints) -> Iterator[list[int]]:
    """Gather pairs of like length, as many as fill a table of bounded size."""
    longer = sizes.max(axis=0)
    order = np.argsort(longer, kind="stable")
    group: list[int] = []
    for i in order[sizes.min(axis=0)[order] > 0].tolist():
        if group and (len(group) + 1) * longer[i] ** 2 > _GROUP_CELLS:
            yield group
            group = []
        group.append(i)
    if group:
        yield group


def _pad(texts: Sequence[bytes], filler: int) -> NDArray[np.int32]:
    sizes = lengths(texts)
    words = np.full((len(texts), sizes.max()), filler, np.int32)
    words[np.arange(sizes.max()) < sizes[:, None]] = np.frombuffer(b"".join(texts), np.int32)
    return words.T.copy()


def _search(pairs: Pairs) -> Ints:
    """Make each pair's best move, round after round, until none helps or too many have been tried."""
    going = np.arange(len(pairs.hypothesis_size))
    edits, tried, made = np.zeros_like(going), np.zeros_like(going), 0
    while len(going):
        alignment = align(pairs)
        edits[going] = alignment.distance + made
        moves, tried = _candidates(pairs, alignment, tried)
        gain = alignment.distance[moves.pair] - _try(pairs, moves)
        moves, gain = moves.select(gain > 0), gain[gain > 0]
        ranked = np.lexsort((moves.target, moves.start, -moves.size, -gain, moves.pair))
        best = moves.select(ranked[np.unique(moves.pair[ranked], return_index=True)[1]])
        pairs, going, tried, made = _apply(pairs, best), going[best.pair], tried[best.pair], made + 1
    return edits


def _phrases(pairs: Pairs, alignment: Alignment) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Yield the pair, both starts and the size of each shared phrase that is out of place on both sides."""
    same = pairs.hypothesis[:, None] == pairs.reference
    start, goal, pair = np.unravel_index(np.flatnonzero(same), same.shape)
    keep = np.abs(start - goal) <= MAX_DISTANCE
    wrong_here = wrong_there = np.zeros(len(pair), np.bool_)
    for size in range(1, MAX_PHRASE + 1):
        start, goal, pair = start[keep], goal[keep], pair[keep]
        wrong_here = wrong_here[keep] | alignment.wrong_hypothesis[start + size - 1, pair]
        wrong_there = wrong_there[keep] | alignment.wrong_reference[goal + size - 1, pair]
        aligned = alignment.consumed[goal + 1, pair] - 1
        useful = wrong_here & wrong_there & ((aligned < start) | (aligned >= start + size))
        yield pair[useful], start[useful], goal[useful], np.full(useful.sum(), size)
        keep = (start + size < same.shape[0]) & (goal + size < same.shape[1])
        keep[keep] = same[start[keep] + size, goal[keep] + size, pair[keep]]


def _candidates(pairs: Pairs, alignment: Alignment, tried: Ints) -> tuple[Moves, Ints]:
    """List the moves to try, and count them. A pair that reaches the limit of tries gets none."""
    found = []
    for pair, start, goal, size in _phrases(pairs, alignment):
        # A phrase may land before any of its words' places in the reference, or after the last.
        targets = alignment.consumed[goal + np.arange(size.max(initial=0) + 1)[:, None], pair]
        offset, phrase = np.nonzero(np.diff(targets, axis=0, prepend=-1))
        tried = tried + np.bincount(pair[phrase], minlength=len(tried))
        moves = Moves(pair[phrase], start[phrase], size[phrase], targets[offset, phrase])
        found.append(moves.select(tried[moves.pair] < MAX_TRIES))
    moves = Moves(*map(np.concatenate, zip(*found, strict=True)))
    return moves.select((tried[moves.pair] < MAX_TRIES) & (moves.target != moves.start)), tried


def _try(pairs: Pairs, moves: Moves) -> Ints:
    """The edit distance after each move."""
    result, step = np.empty_like(moves.pair), max(_TRIAL_CELLS // len(pairs.reference), 256)
    for first in range(0, len(result), step):
        part = slice(first, first + step)
        result[part] = distances(_apply(pairs, moves.select(part)))
    return result


def _apply(pairs: Pairs, moves: Moves) -> Pairs:
    """Make one new pair for each move. A move swaps the stretch before `middle` with the one after it."""
    moved = pairs.select(moves.pair)
    start, end, target = moves.start, moves.start + moves.size, moves.target
    first, middle = np.minimum(start, target), np.where(target < start, start, end)
    overlapping = np.minimum(target + moves.size, moved.hypothesis_size)
    last = np.where(target < start, end, np.where(target > end, target, overlapping))
    first, middle, last = (array.astype(np.int16) for array in (first, middle, last))
    place = np.arange(len(pairs.hypothesis), dtype=np.int16)[:, None]
    origin = place + ((place >= first) & (place < last)) * (middle - first)
    origin -= ((origin >= last) & (place < last)) * (last - first)
    flat = origin * np.int64(pairs.hypothesis.shape[1]) + moves.pair
    return moved._replace(hypothesis=pairs.hypothesis.take(flat))
