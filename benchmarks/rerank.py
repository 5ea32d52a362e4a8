"""Combine WMT submissions, and compare the default tuner with KB-MIRA on segments that neither has seen.

python benchmarks/rerank.py [--metric chrf] [--seed N] [KIND ...]

Each trial tunes on consecutive segments of one language pair and scores the others. The gain is over the
system that was best on the tuning segments. A loss is significant if the paired bootstrap gives p < 0.05.
"""

import argparse
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from texts import DATA

from marian_wmt import apply_reranker, tune_reranker
from marian_wmt.corpus.text import read_lines
from marian_wmt.scoring import bootstrap
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.chrf import Chrf

PAIRS = {"ja-en": "wmt21", "en-cs": "wmt21", "cs-en": "wmt21", "ru-en": "wmt23", "uk-en": "wmt23"}
KINDS = {
    "all": "All systems, half against half",
    "six": "Six at random",
    "three": "Three at random",
    "top": "The best four",
    "lopsided": "The best and the worst three",
    "small": "Six at random, tuned on 150",
}


class Submissions:
    """A pair's texts, and each system's statistics against each reference."""

    def __init__(self, pair: str) -> None:
        [self.source], self.references, self.systems = (
            [list(read_lines(path)) for path in sorted((DATA / PAIRS[pair]).glob(f"*.{pair}.{kind}.*"))]
            for kind in ("src", "ref", "hyp")
        )
        self.pair, self.metrics = pair, {"bleu": Bleu(pair[3:]), "chrf": Chrf()}
        self._statistics = {}

    def statistics(self, metric: str, system: int, reference: int):
        if (key := (metric, system, reference)) not in self._statistics:
            lines, wanted = self.systems[system], [self.references[reference]]
            self._statistics[key] = self.metrics[metric].statistics(lines, range(len(lines)), wanted)
        return self._statistics[key]

    def ranking(self) -> list[int]:
        def score(system: int) -> float:
            return self.metrics["bleu"].score(self.statistics("bleu", system, 0).sum(axis=0))

        return sorted(range(len(self.systems)), key=score, reverse=True)


@dataclass
class Trial:
    texts: Submissions
    kind: str
    systems: list[int]
    reference: int
    dev: range

    def run(self, metric: str, /, **options: str) -> tuple[float, float, bool]:
        """Give the gains over the best system on dev and on test, and whether the first is a clear loss."""
        texts, scorer = self.texts, self.texts.metrics[metric]
        test = [n for n in range(len(texts.source)) if n not in self.dev]

        def part(segments):
            sides = [
                texts.source,
                texts.references[self.reference],
                *map(texts.systems.__getitem__, self.systems),
            ]
            source, reference, *outputs = ([side[n] for n in segments] for side in sides)
            return outputs, source, [reference]

        weights = tune_reranker(*part(self.dev), texts.pair, **options)
        outputs, source, references = part(test)
        ours = scorer.statistics(list(apply_reranker(outputs, source, weights)), range(len(test)), references)
        singles = [texts.statistics(metric, system, self.reference) for system in self.systems]
        baseline = max(singles, key=lambda rows: scorer.score(rows[self.dev].sum(axis=0)))[test]
        score = scorer.score(ours.sum(axis=0))
        gain = score - scorer.score(baseline.sum(axis=0))
        over_best = score - max(scorer.score(rows[test].sum(axis=0)) for rows in singles)
        if gain >= 0:
            return gain, over_best, False
        samples = [scorer.score(sums) for sums in bootstrap.resample([ours, baseline])]
        differing = (ours != baseline).any(axis=1).sum()
        return gain, over_best, bootstrap.p_value(gain, samples[0] - samples[1], differing) < 0.05


def trials(seed: int) -> Iterator[Trial]:
    """Two trials of each kind for each pair. Where there is a second reference, the second trial uses it."""
    chance = random.Random(seed)
    for texts in map(Submissions, PAIRS):
        size, ranked = len(texts.source), texts.ranking()
        for turn, half in enumerate((range(size // 2), range(size // 2, size))):
            start = chance.randrange(size - 150)
            choices = {
                "all": (ranked, half),
                "six": (chance.sample(ranked, 6), half),
                "three": (chance.sample(ranked, 3), half),
                "top": (ranked[:4], half),
                "lopsided": (ranked[:1] + ranked[-3:], half),
                "small": (chance.sample(ranked, 6), range(start, start + 150)),
            }
            for kind, (systems, dev) in choices.items():
                yield Trial(texts, kind, sorted(systems), turn % len(texts.references), dev)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--metric", choices=["bleu", "chrf"], default="bleu")
    parser.add_argument("--seed", type=int, default=2)
    arguments = parser.parse_args()
    methods = {"KB-MIRA": {"tuner": "mira"}, "default": {}}
    if arguments.metric == "chrf":
        methods = {"for BLEU": {}, "for chrF": {"metric": "chrf"}}
    results = defaultdict(list)
    for trial in trials(arguments.seed):
        if trial.kind in (arguments.kinds or KINDS):
            found = [trial.run(arguments.metric, **options) for options in methods.values()]
            print(
                trial.texts.pair,
                trial.kind,
                *(f"{gain:+.2f}{'!' * lost}" for gain, _, lost in found),
                flush=True,
            )
            for row in (KINDS[trial.kind], trial.texts.pair, "Every trial"):
                results[row].append(found)
    print("Mean gain (over the best on test; worst trial; significant losses):", *methods, sep=" | ")
    for row in filter(results.__contains__, [*KINDS.values(), *PAIRS, "Every trial"]):
        columns = (zip(*method, strict=True) for method in zip(*results[row], strict=True))
        cells = (
            f"{mean(gains):+.2f} ({mean(over):+.2f}; {min(gains):+.2f}; {sum(lost)})"
            for gains, over, lost in columns
        )
        print(f"{row}, {len(results[row])} trials", *cells, sep=" | ")


if __name__ == "__main__":
    main()
