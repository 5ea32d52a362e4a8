"""Learn the merges that `subword-nmt learn-bpe` learns, and list every piece that they can give."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from subword_nmt import learn_bpe

from marian_wmt.core.errors import UserError
from marian_wmt.engine.decoding import END, UNKNOWN
from marian_wmt.preprocessing.bpe import BYTES, JOINER, LAST, LONGEST_WORD
from marian_wmt.preprocessing.subword_training import suitable_size

Merge = tuple[str, str]

_BRACKETED = re.compile(r"<[^<>]+>")
_INVERTED = bytes(range(255, -1, -1))


def learn_merges(
    words: Counter[str], size: int | None, most: int, tags: Collection[str], scale: float = 1
) -> list[Merge]:
    """Learn exactly `size` merges, or else as many as suit the text, up to `most`.

    Those that would let text pass for a tag, a byte or an unfinished word are then left out.
    """
    text_bytes = sum((len(word.encode()) + 1) * count for word, count in words.items())
    merges = list(islice(_commonest_pairs(words), size or suitable_size(text_bytes, most, scale)))
    if size and len(merges) < size:
        raise UserError(
            f"a vocabulary of {size} merges is too large for this corpus, which allows at most "
            f"{len(merges)}. Change the size, or set it to `auto`."
        )
    return [merge for merge in merges if not _is_misleading(merge, tags)]


def vocabulary(
    words: Iterable[str], merges: Iterable[Merge], reserved: Sequence[str], byte_fallback: bool
) -> list[str]:
    """Every piece that any word of these characters can be split into, in the layout that Marian expects."""
    letters = [*(BYTES.values() if byte_fallback else ()), *sorted(set("".join(words)))]
    spelling = (piece for letter in letters for piece in (letter + JOINER, letter))
    return list(dict.fromkeys([END, UNKNOWN, *reserved, *spelling, *map(_piece, merges)]))


def _piece(merge: Merge) -> str:
    first, second = merge
    return first + (second.removesuffix(LAST) if second.endswith(LAST) else second + JOINER)


def _is_misleading(merge: Merge, tags: Collection[str]) -> bool:
    piece = _piece(merge)
    return (
        piece in tags or merge[1].endswith(LAST) == piece.endswith(JOINER) or bool(_BRACKETED.search(piece))
    )


def _commonest_pairs(words: Counter[str]) -> Iterator[Merge]:
    """Merge the commonest pair until none occurs twice. The library searches all pairs; a heap is quicker."""
    spelt = [((*word[:-1], word[-1] + LAST), n) for word, n in words.items() if len(word) <= LONGEST_WORD]
    counts, places = learn_bpe.get_pair_statistics(spelt)
    heap = sorted(_entry(pair, count) for pair, count in counts.items() if count > 1)
    while heap:
        queued, _, pair = heapq.heappop(heap)
        if -queued != counts[pair]:  # it has changed since
            if 1 < counts[pair] < -queued:
                heapq.heappush(heap, _entry(pair, counts[pair]))
            continue
        yield pair
        changes: defaultdict[Merge, int] = defaultdict(int)
        learn_bpe.update_pair_statistics(pair, learn_bpe.replace_pair(pair, spelt, places), changes, places)
        for other, change in changes.items():
            counts[other] += change
            if change > 0 and counts[other] > 1:
                heapq.heappush(heap, _entry(other, counts[other]))
        counts[pair] = 0


def _entry(pair: Merge, count: int) -> tuple[int, bytes, Merge]:
    """Of pairs that are equally common, the library takes the last in the alphabet."""
    return -count, "{}\0{}\0".format(*pair).encode().translate(_INVERTED), pair
