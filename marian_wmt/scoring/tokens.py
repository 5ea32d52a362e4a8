"""Choose the tokeniser that fits a language's script, and turn lines into token ids.

A tokenised line is a `bytes` of 32-bit ids, which is quick to build from cached parts and to read with NumPy.
"""

import re
import sys
from collections.abc import Iterable

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.memo import Memo
from marian_wmt.corpus.languages import language_of, script_of, writes_spaces

TOKENIZERS = ("13a", "intl", "char", "none", "zh", "ja-mecab", "ko-mecab")
"""The tokenisers of sacreBLEU that need no download."""
MECAB_CHARACTERS = 50_000
"""The longest line for MeCab, which takes quadratic time on some text and fails on very long lines."""

_IDEOGRAPH_OR_OTHERS = re.compile("[\u4e00-\u9fa5]|[^\u4e00-\u9fa5]+")


class SegmentTooLong(UserError):
    """A line is past the limit of a tokeniser or metric. `segment` is that line."""

    def __init__(self, message: str, segment: str = "") -> None:
        super().__init__(message)
        self.segment = segment


def default_tokenizer(language: str) -> str:
    """Name BLEU's tokeniser for a language: sacreBLEU's own choice, unless that is 13a for unspaced text."""
    name = tokenizer_of_0_3(language)
    if name != "13a" or writes_spaces(language):
        return name
    return "zh" if script_of(language) in ("Hans", "Hant", "Hani") else "char"


def tokenizer_of_0_3(language: str) -> str:
    """Name the tokeniser that sacreBLEU chooses. Rerankers of release 0.3.0 were tuned with it."""
    return {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}.get(language_of(language), "13a")


def tokenizer_key(*languages: str) -> dict[str, list[str]]:
    """Give what a step that counts tokens adds to its key. It is empty where release 0.3.0 counted alike."""
    names = [default_tokenizer(language) for language in languages]
    return {} if names == [tokenizer_of_0_3(language) for language in languages] else {"tokenizers": names}


def characters(line: str) -> bytes:
    """Tokenise a line into its characters, without white space. A character's id is its code point."""
    return "".join(line.split()).encode("utf-32-le", "surrogatepass")


class TokenIds(dict[str, bytes]):
    """The packed id of each token. A new token gets the next free id."""

    def __missing__(self, token: str) -> bytes:
        self[token] = packed = len(self).to_bytes(4, sys.byteorder)
        return packed

    def pack(self, tokens: Iterable[str]) -> bytes:
        """Pack the ids of a line's tokens."""
        return b"".join(map(self.__getitem__, tokens))


class Tokenizer:
    """Turns a line into the ids of the tokens that one of sacreBLEU's tokenisers finds.

    The rules of 13a and zh never look past a space or an ideograph. So they run once for each distinct chunk
    between those, and not on every line.
    """

    def __init__(self, language: str, name: str | None = None, lowercase: bool = False) -> None:
        from sacrebleu.metrics.bleu import BLEU  # planning needs only the functions above

        self.name = name = (name or default_tokenizer(language)).lower()
        if name not in TOKENIZERS:
            raise UserError(f"There is no tokeniser '{name}'. {suggest(name, TOKENIZERS)}")
        try:
            self.sacrebleu = BLEU(tokenize=name, lowercase=lowercase)
        except RuntimeError:
            raise UserError(
                f"BLEU's {name} tokeniser is not installed. Run: pip install 'sacrebleu[{name[:2]}]'"
            ) from None
        self._tokenize, self._lowercase = self.sacrebleu.tokenizer, lowercase
        self._ids, self._chunks = TokenIds(), Memo(self._tokenize_chunk)

    def __call__(self, line: str) -> bytes:
        if len(line) > MECAB_CHARACTERS and self.name.endswith("mecab"):
            raise SegmentTooLong(
                f"The {self.name} tokeniser takes segments of up to {MECAB_CHARACTERS:,} characters, and one "
                f"has {len(line):,}. Split the text into sentences, or score it with --tokenize char.",
                line,
            )
        if self._lowercase:
            line = line.lower()
        if self.name == "13a" and "\n" not in line:
            return b"".join(map(self._chunks.__getitem__, line.split()))
        # The zh rules treat a full stop or a comma differently at either end of a line.
        if self.name == "zh" and (line := line.strip()) == line.strip(".,"):
            return b"".join(map(self._chunks.__getitem__, _IDEOGRAPH_OR_OTHERS.findall(line)))
        return self._ids.pack(self._tokenize(line.rstrip()).split())

    def pack(self, tokens: Iterable[str]) -> bytes:
        """Give the ids of tokens that are split already."""
        return self._ids.pack(tokens)

    def vocabulary(self) -> list[str]:
        """List the tokens met so far, in the order of their ids."""
        return list(self._ids)

    def _tokenize_chunk(self, chunk: str) -> bytes:
        if self.name == "zh":
            return self._ids.pack(self._tokenize(f"中{chunk}中").split()[1:-1])
        if chunk.isalnum():
            return self._ids[chunk]
        if chunk[-1] in ".," and chunk[:-1].isalnum():
            return self._ids[chunk[:-1]] + self._ids[chunk[-1]]
        return self._ids.pack(self._tokenize(chunk).split())
