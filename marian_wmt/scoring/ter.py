"""TER with sacreBLEU's defaults: lower case, and the fewest edits to any reference over their mean length.

The search is tercom's, with its limits and tie-breaks: it greedily shifts the phrase that lowers the edit
distance most, until no shift helps. Here thousands of pairs are searched in step. Arrays hold one pair in
each column, so that every step is one NumPy operation over all pairs.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.ter import TER

from marian_wmt.core.arrays import Bools, Floats, Ids, Ints, token_counts
from marian_wmt.scoring.metric import (
    Metric,
    MetricOptions,
    References,
    ScoringBatch,
    ratio,
    sacrebleu_signature,
)
from marian_wmt.scoring.tokens import SegmentTooLong, TokenIds, default_tokenizer

MAX_TOKENS = 5_000
"""The longest segment. It keeps every cost, and _OUTSIDE plus or minus that cost, within 16 bits."""
BAND = 25
"""The edit distance keeps this near to the diagonal, so on long segments it can miss the true minimum."""
MAX_PHRASE = 10
MAX_DISTANCE = 50
MAX_TRIES = 1000
_OUTSIDE = np.int16(20_000)
_GROUP_CELLS = 1 << 21
_TRIAL_CELLS = 1 << 17


class Ter(Metric):
    """Translation edit rate. A row of statistics is the number of edits and the reference length.

    sacreBLEU's default would take an unspaced sentence for one word. So Chinese and Japanese get its Asian
    normalisation, and other unspaced scripts are first cut into characters.
    """

    key = "ter"
    width = 2
    batch_characters = 2_000_000  # large, so that a batch has many pairs of similar length

    def __init__(self, language: str) -> None:
        tokenizer = default_tokenizer(language)
        asian = tokenizer in ("zh", "ja-mecab")
        self._sacrebleu = TER(normalized=asian, asian_support=asian)
        self._by_character, self._ids = tokenizer == "char", TokenIds()

    @classmethod
    def from_options(cls, options: MetricOptions) -> Self:
        """Make TER for the target language."""
        return cls(options.language)

    def signature(self, references: References) -> str:
        """Give sacreBLEU's signature, with `char+` before the tokeniser if characters were counted."""
        return sacrebleu_signature(
            self._sacrebleu, references, tok="char+tercom" if self._by_character else "tercom"
        )

    def score(self, statistics: Floats) -> Floats:
        """Give the edits per 100 reference tokens."""
        edits, size = statistics[..., 0], statistics[..., 1]
        return 100 * np.where(size > 0, ratio(edits, size), edits > 0)

    def _statistics(self, batch: ScoringBatch) -> Floats:
        hypotheses = [self._tokenize(line, passes=1) for line in batch.hypotheses]
        # sacreBLEU tokenises references twice, which can change them.
        references = [[self._tokenize(line, passes=2) for line in side] for side in batch.references]
        sizes = np.array([token_counts(reference) for reference in references])
        pairs = [
            (hypothesis, reference[segment])
            for reference in references
            for hypothesis, segment in zip(hypotheses, batch.segments.tolist(), strict=True)
        ]
        edits = _count_edits(pairs).reshape(len(references), -1).min(axis=0)
        mean_size = ratio((sizes * batch.present).sum(axis=0), batch.present.sum(axis=0))
        return np.column_stack([edits, mean_size[batch.segments]])

    def _tokenize(self, line: str, passes: int) -> bytes:
        text = " ".join(line) if self._by_character else line
        for _ in range(passes):
            text = self._sacrebleu.tokenizer(text.rstrip())
        if len(tokens := text.split()) > MAX_TOKENS:
            unit = "characters" if self._by_character else "words"
            raise SegmentTooLong(
                f"TER takes segments of up to {MAX_TOKENS:,} {unit}, and one has {len(tokens):,}. "
                "Split the text into sentences, or leave ter out of --metrics.",
                line,
            )
        return self._ids.pack(tokens)


class _TokenPairs(NamedTuple):
    """Hypotheses and references as padded token ids by position and pair, with their lengths (never 0)."""

    hypothesis: Ids
    reference: Ids
    hypothesis_size: Ints
    reference_size: Ints

    def select(self, chosen: Ints) -> "_TokenPairs":
        """Copy the chosen pairs."""
        return _TokenPairs(*(array.take(chosen, axis=-1) for array in self))  # type: ignore[arg-type]


class _EditPaths(NamedTuple):
    """The cheapest way to edit each hypothesis into its reference, without shifts."""

    distance: Ints
    wrong_hypothesis: Bools  # by position: the word is substituted or deleted
    wrong_reference: Bools
    consumed: Ints  # by j: how many hypothesis words are used up once j reference words are


class _Shifts(NamedTuple):
    """Phrase shifts. Each moves `size` words of hypothesis `pair` from `start` to `target`."""

    pair: Ints
    start: Ints
    size: Ints
    target: Ints

    def select(self, chosen: Ints | Bools | slice) -> "_Shifts":
        """Keep the chosen shifts."""
        return _Shifts(*(array[chosen] for array in self))


def _count_edits(pairs: Sequence[tuple[bytes, bytes]]) -> Ints:
    """Count the shifts, insertions, deletions and substitutions that make each hypothesis its reference."""
    sizes = np.array([token_counts(side) for side in zip(*pairs, strict=True)])
    edits: Ints = sizes.max(axis=0)  # this is the answer where one side is empty
    for group in _groups(sizes):
        hypotheses, references = zip(*(pairs[i] for i in group), strict=True)
        edits[group] = _search(_TokenPairs(_pad(hypotheses, -1), _pad(references, -2), *sizes[:, group]))
    return edits


def _groups(sizes: Ints) -> Iterator[list[int]]:
    """Group pairs of similar length, as many at a time as fill a table of bounded size."""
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


def _pad(texts: Sequence[bytes], filler: int) -> Ids:
    sizes = token_counts(texts)
    words = np.full((len(texts), sizes.max()), filler, np.int32)
    words[np.arange(sizes.max()) < sizes[:, None]] = np.frombuffer(b"".join(texts), np.int32)
    return words.T.copy()


def _search(pairs: _TokenPairs) -> Ints:
    """Make each pair's best shift, round after round, until none helps or too many have been tried."""
    active = np.arange(len(pairs.hypothesis_size))
    edits, tried, made = np.zeros_like(active), np.zeros_like(active), 0
    while len(active):
        paths = _align(pairs)
        edits[active] = paths.distance + made
        shifts, tried = _candidates(pairs, paths, tried)
        gain = paths.distance[shifts.pair] - _try(pairs, shifts)
        shifts, gain = shifts.select(gain > 0), gain[gain > 0]
        ranked = np.lexsort((shifts.target, shifts.start, -shifts.size, -gain, shifts.pair))
        best = shifts.select(ranked[np.unique(shifts.pair[ranked], return_index=True)[1]])
        pairs, active, tried, made = _apply(pairs, best), active[best.pair], tried[best.pair], made + 1
    return edits


def _phrases(pairs: _TokenPairs, paths: _EditPaths) -> Iterator[tuple[Ints, Ints, Ints, Ints]]:
    """Yield the pair, both starts and the size of each shared phrase that is out of place on both sides."""
    same = pairs.hypothesis[:, None] == pairs.reference
    start, goal, pair = np.unravel_index(np.flatnonzero(same), same.shape)
    keep = np.abs(start - goal) <= MAX_DISTANCE
    wrong_here = wrong_there = np.zeros(len(pair), np.bool_)
    for size in range(1, MAX_PHRASE + 1):
        start, goal, pair = start[keep], goal[keep], pair[keep]
        wrong_here = wrong_here[keep] | paths.wrong_hypothesis[start + size - 1, pair]
        wrong_there = wrong_there[keep] | paths.wrong_reference[goal + size - 1, pair]
        aligned = paths.consumed[goal + 1, pair] - 1
        useful = wrong_here & wrong_there & ((aligned < start) | (aligned >= start + size))
        yield pair[useful], start[useful], goal[useful], np.full(useful.sum(), size)
        keep = (start + size < same.shape[0]) & (goal + size < same.shape[1])
        keep[keep] = same[start[keep] + size, goal[keep] + size, pair[keep]]


def _candidates(pairs: _TokenPairs, paths: _EditPaths, tried: Ints) -> tuple[_Shifts, Ints]:
    """List the shifts to try, and count them. A pair that reaches the limit of tries gets none."""
    found = []
    for pair, start, goal, size in _phrases(pairs, paths):
        # A phrase may land before any of its words' places in the reference, or after the last.
        targets = paths.consumed[goal + np.arange(size.max(initial=0) + 1)[:, None], pair]
        offset, phrase = np.nonzero(np.diff(targets, axis=0, prepend=-1))
        tried = tried + np.bincount(pair[phrase], minlength=len(tried))
        shifts = _Shifts(pair[phrase], start[phrase], size[phrase], targets[offset, phrase])
        found.append(shifts.select(tried[shifts.pair] < MAX_TRIES))
    shifts = _Shifts(*map(np.concatenate, zip(*found, strict=True)))
    return shifts.select((tried[shifts.pair] < MAX_TRIES) & (shifts.target != shifts.start)), tried


def _try(pairs: _TokenPairs, shifts: _Shifts) -> Ints:
    """Give the edit distance after each shift."""
    result, step = np.empty_like(shifts.pair), max(_TRIAL_CELLS // len(pairs.reference), 256)
    for first in range(0, len(result), step):
        part = slice(first, first + step)
        result[part] = _distances(_apply(pairs, shifts.select(part)))
    return result


def _apply(pairs: _TokenPairs, shifts: _Shifts) -> _TokenPairs:
    """Make one new pair for each shift. A shift swaps the stretch before `middle` with the one after it."""
    shifted = pairs.select(shifts.pair)
    start, end, target = shifts.start, shifts.start + shifts.size, shifts.target
    first, middle = np.minimum(start, target), np.where(target < start, start, end)
    overlapping = np.minimum(target + shifts.size, shifted.hypothesis_size)
    last = np.where(target < start, end, np.where(target > end, target, overlapping))
    first, middle, last = (array.astype(np.int16) for array in (first, middle, last))
    place = np.arange(len(pairs.hypothesis), dtype=np.int16)[:, None]
    origin = place + ((place >= first) & (place < last)) * (middle - first)
    origin -= ((origin >= last) & (place < last)) * (last - first)
    flat = origin * np.int64(pairs.hypothesis.shape[1]) + shifts.pair
    return shifted._replace(hypothesis=pairs.hypothesis.take(flat))


def _rows(pairs: _TokenPairs) -> Iterator[NDArray[np.int16]]:
    """Yield the rows of the edit table. Cell j of row i is the cost of editing i words into j, minus j."""
    height, width = len(pairs.hypothesis), len(pairs.reference) + 1
    slope = pairs.reference_size / pairs.hypothesis_size
    band = np.where(slope / 2 > BAND, np.ceil(slope / 2 + BAND), BAND).astype(np.int16)
    columns = np.arange(width, dtype=np.int16)[:, None]
    row = np.zeros((width, len(slope)), np.int16)
    yield row
    for i in range(1, height + 1):
        centre = (np.minimum(i, pairs.hypothesis_size) * slope).astype(np.int16)
        low, high = centre - band, centre + band
        start, stop = max(int(low.min()), 0), min(int(high.max()), width)
        above, row = row, np.full_like(row, _OUTSIDE)
        cells, inner = row[start:stop], max(start, 1)
        np.add(above[start:stop], 1, out=cells)
        same = pairs.reference[inner - 1 : stop - 1] == pairs.hypothesis[i - 1]
        np.minimum(row[inner:stop], above[inner - 1 : stop - 1] - same, out=row[inner:stop])
        edge = slice(start, max(int(low.max()), 0))
        np.copyto(row[edge], _OUTSIDE, where=columns[edge] < low)
        # With j subtracted, an insertion costs nothing. So take a running minimum, in doubling strides.
        for power in range(min(len(cells) - 1, 2 * int(band.max())).bit_length()):
            cells[1 << power :] = np.minimum(cells[1 << power :], cells[: -(1 << power)])
        edge = slice(int(high.min()), stop)
        np.copyto(row[edge], _OUTSIDE, where=columns[edge] >= high)
        yield row


def _distances(pairs: _TokenPairs) -> Ints:
    """Give the edit distance of each pair."""
    result = pairs.reference_size.copy()
    for i, row in enumerate(_rows(pairs)):
        finished = np.flatnonzero(pairs.hypothesis_size == i)
        result[finished] += row[pairs.reference_size[finished], finished]
    return result


def _align(pairs: _TokenPairs) -> _EditPaths:
    """Trace the edits back, preferring a match or substitution, then a deletion, as tercom does."""
    table = np.stack(list(_rows(pairs)))
    i, j, pair = pairs.hypothesis_size, pairs.reference_size, np.arange(table.shape[2])
    result = _EditPaths(
        table[i, j, pair] + j,
        np.ones(pairs.hypothesis.shape, np.bool_),
        np.ones(pairs.reference.shape, np.bool_),
        np.zeros(table.shape[1:], np.int64),
    )
    while len(pair):
        cost, same = table[i, j, pair], pairs.hypothesis[i - 1, pair] == pairs.reference[j - 1, pair]
        diagonal = table[i - 1, j - 1, pair] - same == cost
        deletion = ~diagonal & (table[i - 1, j, pair] + 1 == cost)
        result.consumed[j, pair] = i - deletion  # a later visit to the column overwrites this
        i, j, right = i - (diagonal | deletion), j - ~deletion, diagonal & same
        result.wrong_hypothesis[i[right], pair[right]] = False
        result.wrong_reference[j[right], pair[right]] = False
        active = (i > 0) & (j > 0)
        i, j, pair = i[active], j[active], pair[active]
    return result
