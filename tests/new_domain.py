"""A domain that the tiny models do not know: it has new words and letters, and two of their own words."""

import random

import sacrebleu

import marian_wmt
from marian_wmt.corpus.text import write_lines

WORDS = {"čáp": "stork", "žába": "frog", "ježek": "hedgehog", "pes": "dog", "ryba": "fish"}
BRIEF = [
    "language_id=off",
    "batch_words=100",
    "learn_rate=0.008",
    "epochs=25",
    "max_pairs=4500",
    "report.perturbed_lines=0",
]


def pairs():
    """Every sentence of up to four words, in a seeded order."""
    generator = random.Random(1)
    rows = dict.fromkeys(tuple(generator.sample(sorted(WORDS), generator.randint(1, 4))) for _ in range(4000))
    return [tuple(f"{' '.join(side).capitalize()}." for side in (row, map(WORDS.get, row))) for row in rows]


PARTS = {"train": pairs()[:-40], "dev": pairs()[-40:-20], "test": pairs()[-20:]}
SOURCES, TARGETS = map(list, zip(*PARTS["test"], strict=True))


def write_corpus(folder, languages=("cs", "en"), parts=PARTS):
    folder.mkdir(exist_ok=True)
    for name, rows in parts.items():
        for language, lines in zip(languages, zip(*rows, strict=True), strict=True):
            write_lines(folder / f"{name}.{language}", lines)
    return folder


def right(translations, references):
    """The share of the translations that are their references."""
    return sum(map(str.__eq__, translations, references)) / len(references)


def chrf(model):
    """A model's score on the domain's test set."""
    return sacrebleu.corpus_chrf(marian_wmt.load(model).translate(SOURCES), [TARGETS]).score
