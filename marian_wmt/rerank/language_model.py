"""Train and query the 4-gram language model. Its words are those of BLEU's tokeniser, in their own case."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import replacing
from marian_wmt.corpus.rows import batches
from marian_wmt.corpus.sampling import sample
from marian_wmt.corpus.text import COMPRESSED, STDIN, label, read_lines, read_raw_lines, write_lines
from marian_wmt.rerank.kneser_ney import arpa
from marian_wmt.scoring.bleu import Bleu
from marian_wmt.scoring.metric import Floats
from marian_wmt.scoring.overlap import Texts
from marian_wmt.scoring.tokens import Words
from marian_wmt.scoring.word_arrays import word_arrays

ORDER = 4
MAX_BYTES = 100_000_000
"""The most text that is counted in memory."""


class LanguageModel:
    """An ARPA file, or one that KenLM's `build_binary` made."""

    def __init__(self, path: Path, language: str) -> None:
        import kenlm

        config = kenlm.Config()
        config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
        try:
            self._model = kenlm.Model(str(path), config)
        except (OSError, UnicodeError) as error:
            raise UserError(
                f"{path} is no uncompressed ARPA or KenLM file, or is cut short. Make it with `rerank lm`."
            ) from error
        self._words = Bleu(language).words

    def score(self, lines: Sequence[str]) -> Floats:
        """The log10 probability of each line with its end."""
        return np.fromiter(map(self._model.score, _tokenised(self._words, lines)), float, len(lines))


def train_language_model(text: Path, language: str, path: Path, max_bytes: int = MAX_BYTES) -> str:
    """Write a model of `text` to `path`, and say how it was made."""
    if path.suffix.lower() in COMPRESSED:
        raise UserError(f"{path}: KenLM reads no compressed model. Name it {path.stem}.")
    if text == STDIN or text.is_fifo():
        raise UserError(f"{label(text)} is a pipe, but the text is read twice. Save it as a file.")
    count = size = 0
    for line in read_raw_lines(text):
        if line.strip():
            count, size = count + 1, size + len(line) + 1
    if not count:
        raise UserError(f"{text} holds no text to learn a language model from. Give one sentence per line.")
    words, lines = Bleu(language).words, (line for line in read_lines(text) if line.strip())
    if size > max_bytes and shutil.which("lmplz"):
        _lmplz((line for batch in batches(lines, 50_000) for line in _tokenised(words, batch)), path)
        return f"{count:,} lines, by lmplz"
    kept = min(count, max(1, count * max_bytes // size))
    parts = [_words_of(words, batch) for batch in batches(sample(lines, count, kept, seed=1), 50_000)]
    write_lines(path, arpa(Texts.joined(parts), words.vocabulary(), ORDER))
    if kept == count:
        return f"{count:,} lines"
    return f"a sample of {kept:,} of {count:,} lines; with KenLM's lmplz on PATH, all are used"


def _words_of(words: Words, lines: Sequence[str]) -> Texts:
    return word_arrays(words, [line.replace("\0", " ") for line in lines])  # KenLM would end the line there


def _tokenised(words: Words, lines: Sequence[str]) -> Iterator[str]:
    texts = _words_of(words, lines)
    tokens = list(map(words.vocabulary().__getitem__, texts.tokens.tolist()))
    return (" ".join(tokens[start:end]) for start, end in pairwise(texts.bounds.tolist()))


def _lmplz(lines: Iterable[str], path: Path) -> None:
    """Leave out the 3-grams and 4-grams that occur once, which would be most of the model."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, replacing(path) as partial:
        write_lines(text := Path(scratch, "text"), lines)
        command = ["lmplz", "--order", str(ORDER), "--prune", "0", "0", "1", "--discount_fallback"]
        command += ["--memory", "2G", "--temp_prefix", scratch, "--text", str(text), "--arpa", str(partial)]
        answer = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if answer.returncode:
            cause = " ".join(answer.stderr.splitlines()[-3:])
            raise UserError(f"lmplz failed ({cause}). Take it off PATH to learn from a sample instead.")
