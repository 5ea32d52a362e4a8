"""The benchmarks' texts: real ones from beside the checkout, and larger ones made of those."""

import random
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count, islice
from pathlib import Path

from marian_wmt.corpus.rows import read_text_rows, write_rows
from marian_wmt.corpus.text import read_lines
from marian_wmt.preprocessing.subwords import tidy

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
Pairs = list[tuple[str, ...]]


def pairs(*stems: str, language: str = "cs") -> Pairs:
    files = [[DATA / f"{stem}.{side}.gz" for side in (language, "en")] for stem in stems]
    return [pair for sides in files for pair in read_text_rows(sides)]


def news(*years: int) -> Pairs:
    return pairs(*(f"newstest-cs-en/newstest{year}" for year in years))


def submissions(pair: str, systems: int) -> list[list[str]]:
    """WMT21's source, its reference, and then each system's output."""
    kinds = [sorted((DATA / "wmt21").glob(f"*.{pair}.{kind}.*")) for kind in ("src", "ref.A", "hyp")]
    return [list(read_lines(file)) for files in kinds for file in files[:systems]]


@cache
def untuned() -> Pairs:
    """5,000 Czech-English pairs of NTREX, PUD and WMT21. Speed was tuned on older news and on Multi30k."""
    wmt21 = [
        *zip(*submissions("cs-en", 1)[:2], strict=True),
        *zip(*submissions("en-cs", 1)[1::-1], strict=True),
    ]
    real = [tuple(map(tidy, pair)) for pair in pairs("ntrex/ntrex", "pud/pud") + wmt21 if all(pair)]
    return random.Random(1).sample(real, len(real))


def grown(size: int) -> Iterator[tuple[str, ...]]:
    """The untuned pairs in rounds. After the first, each line has a made-up word, as a large corpus has
    rare ones. So few lines repeat, and what is remembered by word keeps growing.
    """
    chance = random.Random(1).random
    split = [[line.split() for line in pair] for pair in untuned()]
    known = [[word for pair in split for word in pair[side] if word.isalpha()] for side in (0, 1)]

    def changed(words: list[str], others: list[str]) -> str:
        at, other = int(chance() * len(words)), others[int(chance() * len(others))]
        made_up = other[: len(other) // 2 + 1] + words[at][len(words[at]) // 2 :]
        return " ".join([*words[:at], made_up, *words[at + 1 :]])

    yield from untuned()[:size]
    later = (tuple(map(changed, pair, known)) for _ in count() for pair in split)
    yield from islice(later, max(0, size - len(split)))


def write_pairs(folder: Path, name: str, rows: Iterable[tuple[str, ...]], suffix: str = ".gz") -> list[Path]:
    paths = [folder / f"{name}.{language}{suffix}" for language in ("cs", "en")]
    write_rows(paths, (tuple(map(str.encode, row)) for row in rows))
    return paths


def spliced(lines: Iterable[str], size: int, chance: random.Random) -> list[str]:
    """New lines, each of the first half of one line and the second half of another."""
    split = [line.split() for line in lines]
    halves = ((chance.choice(split), chance.choice(split)) for _ in range(size))
    return [" ".join(first[: len(first) // 2] + last[len(last) // 2 :]) for first, last in halves]


def hidden(true: Pairs, rest: Pairs, size: int) -> tuple[list[str], list[str], Pairs]:
    """Both sides with `size` lines, and their true pairs. No pair of `rest` serves both sides."""
    chance = random.Random(1)
    unrelated = [spliced((pair[side] for pair in rest[side::2]), size - len(true), chance) for side in (0, 1)]
    source, target = (sorted(unrelated[side] + [pair[side] for pair in true]) for side in (0, 1))
    return source, target, true


def spoilt(lines: Iterable[str], seed: int) -> list[str]:
    """Swap some words, to stand in for a system. Repeated lines would hit sacreBLEU's cache."""
    chance, result = random.Random(seed).random, []
    for words in map(str.split, lines):
        for _ in range(len(words) // 8 + 1 if words else 0):
            a, b = int(chance() * len(words)), int(chance() * len(words))
            words[a], words[b] = words[b], words[a]
        result.append(" ".join(words))
    return result
