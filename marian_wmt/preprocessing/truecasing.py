"""Truecasing models, in the file format of Moses: a line for each word, as in `the (90/100) The (10)`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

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


class Truecaser:
    """Gives a word its commonest casing if it opens a sentence, or if its own was never seen."""

    def __init__(self, path: Path) -> None:
        self._best: dict[str, str] = {}
        self._known: set[str] = set()
        for line in read_lines(path):  # without the counts, which take the library most of its loading time
            if forms := line.split()[::2]:
                self._best[forms[0].lower()] = forms[0]
                self._known.update(forms[1:])
        self._moses = MosesTruecaser()
        self._moses.model = {"best": self._best, "known": self._known}
        self._moses.split_xml = str.split  # escaped text holds no XML

    def word(self, word: str, first: bool) -> str:
        return word if word in self._known and not first else self._best.get(word.lower(), word)

    def text(self, escaped_tokens: str) -> str:
        return str(self._moses.truecase(escaped_tokens, return_str=True, use_known=True))
