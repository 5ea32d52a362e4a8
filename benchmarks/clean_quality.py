"""Measure how many clean pairs `clean` loses, and how many wrong ones it keeps.

MARIAN_WMT_LID_MODEL=lid.176.ftz python benchmarks/clean_quality.py

The classifier that stands in for a missing model was tuned on Tatoeba's odd lines, newstest2008-2010, the
first 5,000 pairs of Multi30k and NTREX. Only rows that name NTREX use any of those.
"""

import os
from pathlib import Path

import numpy as np
from texts import DATA

from marian_wmt.cleaning.filters import Filters
from marian_wmt.cleaning.rules import SAMPLE_ROWS, Rules
from marian_wmt.corpus.rows import Row, read_rows
from marian_wmt.corpus.sampling import sample

MODEL = Path(os.environ["MARIAN_WMT_LID_MODEL"])
METHODS = {
    "default": (Rules(), MODEL),
    "strict": (Rules(language_id="strict"), MODEL),
    "no model": (Rules(), None),
}


def pairs(stem: str, language: str) -> list[Row]:
    return list(read_rows([DATA / f"{stem}.{side}.gz" for side in (language, "en")]))


def tatoeba(language: str) -> list[Row]:
    return pairs(f"tatoeba/tatoeba.{language}-en", language)[1::2]


def report(name: str, languages: list[str], clean: list[Row], wrong: list[Row]) -> None:
    """Duplicates are left aside, since a repeated pair is not lost."""
    rows, cells = clean + wrong, []
    for rules, model in METHODS.values():
        filters = Filters(languages, (), rules, {}, model, lambda: sample(rows, len(rows), SAMPLE_ROWS, 1))
        lost = np.concatenate(list(filters.judge(rows, 1)))["fault"] > 0
        kept = f" / {1 - lost[len(clean) :].mean():.1%}" if wrong else ""
        cells.append(f"{lost[: len(clean)].mean():.2%}{kept}")
    print(
        f"| {name} | {len(clean):,}{f' + {len(wrong):,}' if wrong else ''} | {' | '.join(cells)} |",
        flush=True,
    )


if __name__ == "__main__":
    news = [pair for year in range(2011, 2019) for pair in pairs(f"newstest-cs-en/newstest{year}", "cs")]
    czech, polish = ["cs", "en"], pairs("pud/pud", "pl")
    print(f"| Corpus | Pairs | {' | '.join(METHODS)} |")
    report("Tatoeba cs-en", czech, tatoeba("cs"), [])
    report("newstest cs-en", czech, news, [])
    report("Multi30k cs-en", czech, pairs("multi30k/train", "cs")[5000:], [])
    report("Tatoeba pl-en", ["pl", "en"], tatoeba("pl"), [])
    report("newstest2020 pl-en", ["pl", "en"], pairs("wmt20/newstest2020.pl-en", "pl"), [])
    report("Tatoeba ja-en", ["ja", "en"], tatoeba("ja"), [])
    report("newstest2020 ja-en", ["ja", "en"], pairs("wmt20/newstest2020.ja-en", "ja"), [])
    report("Czech newstest alone", ["cs"], news, [])
    report("Tatoeba cs-en + Polish Tatoeba", czech, tatoeba("cs"), tatoeba("pl"))
    report("newstest + Polish NTREX", czech, news, pairs("ntrex/ntrex", "pl"))
    report("newstest + Polish PUD", czech, news, polish)
    report("newstest + a little Polish PUD", czech, news, polish[:50])
    report(
        "Tatoeba cs-en + swapped pairs",
        czech,
        tatoeba("cs")[500:],
        [row[::-1] for row in tatoeba("cs")[:500]],
    )
