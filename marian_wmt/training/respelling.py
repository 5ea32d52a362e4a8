"""Spell a vocabulary's pieces as a related language would, such as Upper Sorbian `hłowny` as `głowny`.

Most words of a related language are not in a few thousand pairs, but they differ from their cognates by
regular changes of spelling. Candidate changes come from near matches between the new words and the pieces.
Their probabilities are then estimated by EM, from how often the respelt pieces win in splitting those words.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

MOST_SPELLINGS = 24_000
"""At most this many pieces are added: the most probable ones."""
_SHORTEST, _LONGEST = 4, 12
"""The lengths of the pieces that suggest changes. Shorter ones have near matches by chance."""
_LEAST_EVIDENCE = 3
"""A change must be seen in this many different pieces."""
_MOST_CHANGES = 300
_LEAST_PROBABILITY = 0.002
"""Of a change, and of all the changes in a piece together."""
_BEAM, _ITERATIONS = 24, 3

LetterChange = tuple[str, str]
"""One or two letters of the old language, and what the new one has in their place."""


class RespeltPiece(NamedTuple):
    """Another spelling of the `original` piece, with its log-probability in the vocabulary."""

    score: float
    original: str
    changes: tuple[LetterChange, ...]


def respell(
    scores: Mapping[str, float],
    words: Collection[str],
    split: Callable[[Mapping[str, RespeltPiece]], Iterable[Iterable[str]]],
) -> dict[str, RespeltPiece]:
    """Find the spellings that the pieces with these `scores` would have in the language of `words`.

    The words are marked as the pieces are. `split` splits each of them, given some further pieces.
    """
    changes = _candidate_changes({piece.lower() for piece in scores}, {word.lower() for word in words})
    for _ in range(_ITERATIONS):
        spellings = _spellings(scores, changes)
        used = {piece for pieces in split(spellings) for piece in pieces}
        originals = [spellings[piece].original if piece in spellings else piece for piece in used]
        made = Counter(change for piece in used & spellings.keys() for change in spellings[piece].changes)
        changes = _probabilities(made, [piece.lower() for piece in originals])
    return _spellings(scores, changes)


def _cuts(text: str) -> Iterator[tuple[tuple[str, str], str]]:
    """Yield each way to cut one or two letters out of `text`: what is left on both sides, and the letters."""
    for start in range(1, len(text)):
        for end in (start + 1, start + 2):
            if end <= len(text) and len(text) - (end - start) >= _SHORTEST - 1:
                yield (text[:start], text[end:]), text[start:end]


def _candidate_changes(pieces: set[str], words: set[str]) -> dict[LetterChange, float]:
    """Count the changes that turn a piece which the words lack into something that they have."""
    parts = {
        word[start:end]
        for word in words
        for start in range(len(word))
        for end in range(start + _SHORTEST, min(len(word), start + _LONGEST) + 1)
    }
    frames: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for piece in pieces - parts:
        for frame, letters in _cuts(piece):
            frames[frame].append((piece, letters))
    evidence: dict[LetterChange, set[str]] = defaultdict(set)
    for part in parts - pieces:
        for frame, new in _cuts(part):
            for piece, old in frames.get(frame, ()):
                if _is_least_change(old, new, at_end=not frame[1]) and len(piece) > _SHORTEST:
                    evidence[old, new].add(piece)
    found = set().union(*evidence.values()) | (pieces & parts)
    return _probabilities({change: len(seen) for change, seen in evidence.items()}, found)


def _is_least_change(old: str, new: str, at_end: bool) -> bool:
    """Tell whether a change is not just a smaller one with its context, or a piece that is cut short."""
    if len(old) == len(new):
        return all(map(str.__ne__, old, new)) and not (at_end and len(old) == 2)
    return not at_end and old[-1] != new[-1]


def _probabilities(counts: Mapping[LetterChange, int], pieces: Collection[str]) -> dict[LetterChange, float]:
    """Divide the count of each change by its opportunities in `pieces`."""
    common = heapq.nlargest(_MOST_CHANGES, sorted(counts), key=counts.__getitem__)
    text = " ".join(pieces)
    shares = {c: counts[c] / (text.count(c[0]) + 1) for c in common if counts[c] >= _LEAST_EVIDENCE}
    return {change: share for change, share in shares.items() if share >= _LEAST_PROBABILITY}


def _spellings(scores: Mapping[str, float], changes: Mapping[LetterChange, float]) -> dict[str, RespeltPiece]:
    """Apply the changes to every piece, and keep the most probable results that are no pieces yet."""
    options: dict[str, list[tuple[float, str, LetterChange]]] = defaultdict(list)
    for (old, new), probability in sorted(changes.items(), key=lambda item: -item[1]):
        for written in dict.fromkeys(((old, new), (old.capitalize(), new.capitalize()))):
            options[written[0]].append((math.log(probability), written[1], (old, new)))
    found: dict[str, RespeltPiece] = {}
    for piece, score in scores.items():
        for cost, text, made in _variants(piece, options):
            if text not in scores and (text not in found or score + cost > found[text].score):
                found[text] = RespeltPiece(score + cost, piece, made)
    return dict(heapq.nlargest(MOST_SPELLINGS, found.items(), key=lambda item: _worth(item[0], item[1])))


def _worth(text: str, spelling: RespeltPiece) -> float:
    """A long piece is worth more than its probability says, since nothing else can stand in for it."""
    return spelling.score + 0.7 * min(len(text), 8)


def _variants(
    piece: str, options: Mapping[str, list[tuple[float, str, LetterChange]]]
) -> list[tuple[float, str, tuple[LetterChange, ...]]]:
    """Search from left to right for the likeliest spellings of `piece`, with their log-probabilities."""
    beams: list[list[tuple[float, str, tuple[LetterChange, ...]]]] = [[] for _ in range(len(piece) + 1)]
    beams[0].append((0.0, "", ()))
    floor = math.log(_LEAST_PROBABILITY)
    for start, letter in enumerate(piece):
        for cost, text, made in heapq.nlargest(_BEAM, beams[start]):
            beams[start + 1].append((cost, text + letter, made))
            for end in range(start + 1, min(start + 2, len(piece)) + 1):
                for step, new, change in options.get(piece[start:end], ()):
                    if cost + step < floor:
                        break
                    beams[end].append((cost + step, text + new, (*made, change)))
    return heapq.nlargest(_BEAM, beams[-1])
