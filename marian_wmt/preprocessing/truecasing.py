"""Truecasing models, in the file format of Moses: a line for each word, as in `the (90/100) The (10)`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from sacremoses import MosesTruecaser

from marian_wmt.corpus.text import read_lines


def learn_truecaser(texts: Iterable[tuple[str, int]]) -> Iterator[str]:
    """The lines of a model, from tokenised texts and how often each occurs."""
    weigh = MosesTruecaser().learn_truecase_weights
    casing: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for text, count in texts:
        for word, form, _ in weigh(text.split()):
            casing[word][form] = casing[word].get(form, 0) + count
    for forms in casing.values():
        (best, count), *others = Counter(forms).most_common()
        yield f"{best} ({count}/{sum(forms.values())})" + "".join(f" {form} ({n})" for form, n in others)


def read_truecaser(path: Path) -> Any:
    """A truecaser for escaped tokens. It needs no counts, which take the library most of its loading time."""
    best, known = {}, set[str]()
    for line in read_lines(path):
        if forms := line.split()[::2]:
            best[forms[0].lower()] = forms[0]
            known.update(forms[1:])
    truecaser = MosesTruecaser()
    truecaser.model = {"best": best, "known": known}
    truecaser.split_xml = str.split  # escaped text holds no XML
    return truecaser
