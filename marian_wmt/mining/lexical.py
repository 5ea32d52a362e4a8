"""The default method: look pairs up by rare words, weigh the evidence, and calibrate on held-out pairs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress

import numpy as np

from marian_wmt.alignment.words import Floats, Ints, Words
from marian_wmt.mining import logistic
from marian_wmt.mining.blocks import in_blocks
from marian_wmt.mining.calibration import HeldOut, mutual_best, probabilities
from marian_wmt.mining.evidence import Shapes, Translations
from marian_wmt.mining.methods import SEED
from marian_wmt.mining.neighbours import Encode, Neighbours
from marian_wmt.mining.pairs import Candidates, MinedPair
from marian_wmt.mining.pool import Pool, identity
from marian_wmt.mining.stems import spellings

STEM_LETTERS = (4, 7)
MAX_HELD_OUT = 2_000
WORTH_A_PASS = 0.005
"""The search is repeated if its likely pairs add this much to the parallel text."""
_RUN = 20

Pairs = Sequence[Sequence[str]]


def lexical_pairs(
    pools: Sequence[Pool], parallel: Pairs, encode: Encode | None, cores: int, tell: Callable[[str], None]
) -> list[MinedPair]:
    """Every pair whose lines prefer each other, with its probability, best first."""
    known, held = _hold_out(parallel)
    search = _Search(pools, known, held, encode, cores)
    tell(f"searching with {len(known):,} pairs learnt and {len(held):,} held out")
    found = search.run(found=None)
    likely = found.where(found.scores > 0.5)
    if len(likely.scores) >= WORTH_A_PASS * len(known):
        tell(f"searching again with {len(likely.scores):,} mined pairs learnt too")
        found = search.run(likely)
    return found.as_text(*search.lines)


def _hold_out(parallel: Pairs) -> tuple[Pairs, Pairs]:
    """Runs of pairs are held out, so that their documents' names are new, and their neighbours are rivals."""
    runs = len(parallel) // _RUN
    chosen = np.random.default_rng(SEED).permutation(runs)[: min(MAX_HELD_OUT // _RUN, runs // 5)]
    is_held = np.isin(np.arange(len(parallel)) // _RUN, chosen)
    return list(compress(parallel, ~is_held)), list(compress(parallel, is_held))


def _hide(lines: list[str], hidden: Sequence[str]) -> Ints:
    """Append to `lines` those of `hidden` that it lacks, and return the places of all."""
    places = dict.fromkeys(map(identity, hidden), -1)
    places |= {key: place for place, key in enumerate(map(identity, lines)) if key in places}
    for key, line in zip(places, hidden, strict=True):
        if places[key] < 0:
            places[key] = len(lines)
            lines.append(line)
    return np.array(list(places.values()))


class _Search:
    """The pools with the held-out pairs among them, and what stays the same from pass to pass."""

    def __init__(
        self, pools: Sequence[Pool], known: Pairs, held: Pairs, encode: Encode | None, cores: int
    ) -> None:
        self.lines = [list(pool.lines) for pool in pools]
        self._ends, self._cores = [len(pool.lines) for pool in pools], cores
        self._held = HeldOut(*map(_hide, self.lines, zip(*held, strict=True)))
        known_sides, words = list(zip(*known, strict=True)), [Words(pool.language) for pool in pools]
        self._sentences = list(map(Words.sentences, words, self.lines))
        self._known = list(map(Words.sentences, words, known_sides))
        self._spellings = [spellings(side.numbers) for side in words]
        self._shapes = Shapes(self.lines, known_sides)
        self._vectors = [Neighbours(encode(self.lines[0]), encode(self.lines[1]), cores)] if encode else []

    def run(self, found: Candidates | None) -> Candidates:
        """Learn from the known pairs and those `found` earlier, and search."""
        known = self._known
        if found:
            mined = (side.take(lines) for side, lines in zip(self._sentences, found[:2], strict=True))
            known = [side.followed_by(more) for side, more in zip(known, mined, strict=True)]
        with ThreadPoolExecutor(self._cores) as threads:
            learn = partial(Translations, self._sentences, known, self._spellings)
            tables = list(threads.map(learn, STEM_LETTERS))
        pairs = self._scored([*tables, *self._vectors])
        best = mutual_best(pairs)
        best = best.where((best.sources < self._ends[0]) & (best.targets < self._ends[1]))
        best = best.one_to_one(*self.lines)
        return best._replace(scores=probabilities(best.scores, pairs, self._held))

    def _scored(self, finders: Sequence[Translations | Neighbours]) -> Candidates:
        """All proposed pairs, with log-odds from a classifier that is fitted to those of held-out lines."""
        width, keys = len(self.lines[1]), []
        for finder in finders:
            targets, sources = finder.proposals(self._cores)
            keys.append((np.arange(len(targets))[:, None] * width + targets)[targets >= 0])
            keys.append((sources * width + np.arange(len(sources))[:, None])[sources >= 0])
        each = np.unique(np.concatenate(keys))
        pairs = Candidates(each // width, each % width, np.zeros(len(each), np.float32))
        del keys, each

        def evidence(some: Candidates) -> Floats:
            witnesses = (*finders, self._shapes)
            return np.column_stack([x for by in witnesses for x in by.evidence(some.sources, some.targets)])

        judged = pairs.where(self._held.judges(pairs))
        score = logistic.fit(evidence(judged), self._held.confirms(judged))
        scores = in_blocks(
            lambda block: score(evidence(pairs.where(block))), len(pairs.scores), 1 << 15, self._cores
        )
        return pairs._replace(scores=np.concatenate(scores))
