"""Split a segment where both a UDPipe model and the rules see the end of a sentence."""

from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.joining import join
from marian_wmt.document.sentences import split_sentences


class UDPipe:
    """By itself it also cuts after what looks like a headline, in the middle of a sentence."""

    def __init__(self, path: Path, language: str | None) -> None:
        try:
            from ufal import udpipe
        except ImportError:
            raise UserError(f"{path} needs UDPipe. Run `pip install 'marian-wmt[udpipe]'`.") from None
        path.stat()
        self._udpipe, self._language = udpipe, language
        self._model = udpipe.Model.load(str(path))
        if not (self._model and self._model.newTokenizer("")):
            raise UserError(f"{path} is not a UDPipe 1 model with a tokenizer. Name a .udpipe file.")

    def split(self, text: str) -> list[str]:
        allowed = split_sentences(text, self._language)
        if len(allowed) == 1:
            return allowed
        found = set(_ends(self._sentences(text)))
        cuts = [count for count, end in enumerate(_ends(allowed[:-1]), 1) if end in found]
        return [join(allowed[start:stop]) for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]

    def _sentences(self, text: str) -> Iterable[str]:
        tokenizer, sentence = self._model.newTokenizer(""), self._udpipe.Sentence()
        tokenizer.setText(text)
        while tokenizer.nextSentence(sentence):
            yield sentence.getText()


def _ends(sentences: Iterable[str]) -> Iterable[int]:
    """Where each sentence ends, counted without spaces."""
    return accumulate(len(sentence.replace(" ", "")) for sentence in sentences)
