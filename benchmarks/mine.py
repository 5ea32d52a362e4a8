"""Measure mining: true pairs are hidden among ten times as many unrelated lines on each side.

python benchmarks/mine.py [speed] [align] [quality] [paper] [encoder] [large] [faiss]

The default is `speed align`. `large` and `paper` mine 100,000 lines a side, and `encoder` needs that extra.
"""

import json
import random
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from timing import measure

from marian_wmt.corpus.text import read_lines, write_lines

COMMAND = Path(sys.executable).with_name("marian-wmt")
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RECIPE = """
source: cs
target: en
steps:
  {step}
"""
MINE_STEP = "mine: {do: mine, parallel: train, source: mono.cs, target: mono.en}"
PYTHON = """
import marian_wmt, sys
marian_wmt.mine(*sys.argv[1:3], pair="cs-en", parallel=sys.argv[3:])
"""
THOT = """
import sys
from thot.alignment import FastAlignModel
from marian_wmt.corpus.text import read_lines
for paths in (sys.argv[1:], sys.argv[:0:-1]):
    model = FastAlignModel()
    for lines in zip(*map(read_lines, paths)):
        model.add_sentence_pair(*(line.lower().split() for line in lines))
    model.start_training()
    for _ in range(5):
        model.train()
    model.end_training()
"""
Pairs = list[tuple[str, str]]


def pairs(*stems: str, language: str = "cs") -> Pairs:
    files = [[read_lines(DATA / f"{stem}.{side}.gz") for side in (language, "en")] for stem in stems]
    return [pair for sides in files for pair in zip(*sides, strict=True)]


def news(*years: int) -> Pairs:
    return pairs(*(f"newstest-cs-en/newstest{year}" for year in years))


def hide(own: Pairs, true: int, unrelated: int) -> tuple[list[str], list[str], Pairs]:
    """Both sides and their true pairs. Where `own` has too few unrelated lines, 2016 and 2017 fill up."""
    chance, seen, usable = random.Random(1), set(), []
    for part in (own, news(2016, 2017) if len(own) < true + 2 * unrelated else []):
        for pair in chance.sample(part, len(part)):
            if pair[0] != pair[1] and seen.isdisjoint(pair):
                seen.update(pair)
                usable.append(pair)
    hidden, rest = usable[:true], usable[true : true + 2 * unrelated]
    return (*(sorted(pair[side] for pair in hidden + rest[side::2]) for side in (0, 1)), hidden)


class Case:
    """A data folder to mine in. Unless told otherwise, it learns from 20,000 pairs of 2008 to 2015."""

    def __init__(self, folder: Path, sides: tuple, train: Pairs | None = None, language: str = "cs") -> None:
        *mono, self.true = sides
        self.folder, self.pair = folder, f"{language}-en"
        self.files = [folder / f"{part}.{side}" for part in ("mono", "train") for side in (language, "en")]
        columns = zip(*(train or news(*range(2008, 2016))[:20_000]), strict=True)
        for path, lines in zip(self.files, [*mono, *columns], strict=True):
            write_lines(path, lines)

    def mine(self, name: str, *options: str, thresholds: tuple[float, ...] = (0,)) -> None:
        command = [COMMAND, "mine", *self.files[:2], "--pair", self.pair, "--parallel", *self.files[2:]]
        timing = measure([*command, *options], stdout=self.folder / "mined.tsv")
        rows = [line.split("\t") for line in read_lines(self.folder / "mined.tsv")]
        for threshold in thresholds:
            found = {(source, target) for score, source, target in rows if float(score) > threshold}
            right, true = len(found.intersection(self.true)), len(self.true)
            print(
                f"{name + (f' at {threshold}' if threshold else ''):38}{timing}  {len(found):5} found, "
                f"{right:5} of {true:5} true, F1 {2 * right / max(len(found) + true, 1):.3f}",
                flush=True,
            )

    def recipe(self, name: str, step: str) -> None:
        (recipe := self.folder / "recipe.yml").write_text(RECIPE.format(step=step))
        out = tempfile.mkdtemp(dir=self.folder)
        timing = measure([COMMAND, "recipe", "run", recipe, "--data", self.folder, "--out", out])
        steps = [json.loads(path.read_text()) for path in sorted(Path(out).glob("steps/*/manifest.json"))]
        print(f"{name:38}{timing} ", *(f"{step['kind']} {step['seconds']:.1f} s" for step in steps))


def by_paper(case: Case, name: str, *options: str) -> None:
    case.mine(name, "--method=paper", "--threshold=1", *options, thresholds=(1, 1.0025, 1.05, 1.2))


def speed(folder: Path) -> None:
    Case(folder, hide(news(2018), 30, 300), news(2015)).mine("small, to compile")
    Case(folder, hide(news(2018), 30, 300), news(2015)).mine("330 lines, 2,656 pairs")
    case = Case(folder, hide(news(2018), 300, 3000))
    case.mine("3,300 lines, 20,000 pairs")
    case.recipe("the same as a step", MINE_STEP)
    print(f"{'the same from Python':38}{measure([sys.executable, '-c', PYTHON, *case.files])}")
    by_paper(case, "the same, paper")


def align(folder: Path) -> None:
    """The peer, where sil-thot is installed, is its fast_align in both directions."""
    case = Case(folder, ([], [], []))
    case.recipe("align, 20,000 pairs", "align: {do: align, data: train}")
    if find_spec("thot"):
        print(f"{'the same with sil-thot':38}{measure([sys.executable, '-c', THOT, *case.files[2:]])}")


def quality(folder: Path) -> None:
    wmt21 = [read_lines(DATA / f"wmt21/newstest2021.cs-en.{side}.gz") for side in ("src.cs", "ref.A.en")]
    for name, own in {
        "newstest2018": news(2018),
        "newstest2021": list(zip(*wmt21, strict=True)),
        "ntrex": pairs("ntrex/ntrex"),
        "pud": pairs("pud/pud"),
        "tatoeba": pairs("tatoeba/tatoeba.cs-en"),
        "multi30k": pairs("multi30k/train"),
    }.items():
        Case(folder, hide(own, 300, 3000)).mine(name)
    Case(folder, hide(news(2018), 0, 1400)).mine("newstest2018, no true pairs")
    for code in ("pl", "ja"):
        stems = [
            f"tatoeba/tatoeba.{code}-en",
            *(f"wmt20/newstest2020.{p}" for p in (f"{code}-en", f"en-{code}")),
        ]
        sides = hide(pairs("ntrex/ntrex", language=code), 94, 940)
        Case(folder, sides, pairs(*stems, language=code), code).mine(f"ntrex, {code}-en")


def encoder(folder: Path) -> None:
    for name, own in {"tatoeba": pairs("tatoeba/tatoeba.cs-en"), "newstest2018": news(2018)}.items():
        case = Case(folder, hide(own, 100, 1000))
        case.mine(name)
        case.mine(f"{name}, encoder", "--encoder", ENCODER)
        by_paper(case, f"{name}, paper, encoder", "--encoder", ENCODER)


def spliced(size: int) -> tuple[list[str], list[str], Pairs]:
    """There is too little news, so each unrelated line joins halves of two. No pair serves both sides."""
    chance, true, rest = random.Random(1), news(2017, 2018), news(*range(2008, 2017))
    sides = []
    for side in (0, 1):
        lines = [pair[side].split() for pair in rest[side::2]]
        halves = ((chance.choice(lines), chance.choice(lines)) for _ in range(size - len(true)))
        unrelated = [" ".join(first[: len(first) // 2] + last[len(last) // 2 :]) for first, last in halves]
        sides.append(sorted(unrelated + [pair[side] for pair in true]))
    return sides[0], sides[1], true


def large(folder: Path) -> None:
    Case(folder, spliced(100_000)).mine("100,000 lines")


def paper(folder: Path) -> None:
    by_paper(Case(folder, spliced(100_000)), "100,000 lines, paper")


def faiss(folder: Path) -> None:
    """Exact and approximate neighbours of Bivec's sentence vectors, on one core."""
    import numpy as np

    from marian_wmt.mining import bivec, neighbours

    vectors = bivec.WordVectors.learn(news(*range(2008, 2016))[:20_000], ("cs", "en"), lambda news: None)
    for size in (10_000, 20_000, 40_000):
        sides = [vectors.encode(*side) for side in zip(spliced(size), ("cs", "en"), strict=False)]
        sides = [side / (np.linalg.norm(side, axis=1, keepdims=True) + 1e-12) for side in sides]
        found = []
        for search in (neighbours.exact, neighbours.approximate):
            began = time.process_time()
            found.append(search(*sides, 1)[1])
            print(f"{size:,} lines, {search.__name__}: {time.process_time() - began:.2f} CPU s")
        print(f"  nearest line found: {(found[0][:, :1] == found[1]).any(axis=1).mean():.1%}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (speed, align, quality, paper, encoder, large, faiss)}
    for job in sys.argv[1:] or ["speed", "align"]:
        with tempfile.TemporaryDirectory() as scratch:
            jobs[job](Path(scratch))
