"""Learn a SentencePiece model in the layout that Marian expects."""

import io
import math
import re
from collections.abc import Iterable, Sequence

import sentencepiece

from marian_wmt.core.errors import UserError
from marian_wmt.preprocessing.subwords import SPACE, tidy

_BYTE_PIECES = 256


def learn_subwords(
    lines: Iterable[str],
    size: int | None,
    most: int,
    tags: Sequence[str],
    byte_fallback: bool,
    threads: int,
    symbols: Sequence[str] = (),
    scale: float = 1,
) -> bytes:
    """Return a model of exactly `size` pieces, or else of a size that suits the text, up to `most`."""
    text = [tidy(line) for line in lines]
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(text),
            model_writer=model,
            vocab_size=size or _automatic_size(text, most, scale),
            hard_vocab_limit=size is not None,
            eos_id=0,
            unk_id=1,
            bos_id=-1,
            control_symbols=list(tags),
            user_defined_symbols=[SPACE + symbol for symbol in symbols],
            byte_fallback=byte_fallback,
            character_coverage=0.9999 if byte_fallback else 1.0,
            normalization_rule_name="identity",  # the default would turn m² into m2
            split_digits=True,
            num_threads=threads,
            minloglevel=1,
        )
    except RuntimeError as error:
        raise _explain(str(error), size) from error
    return model.getvalue()


def suitable_size(text_bytes: int, most: int, scale: float = 1) -> int:
    """Grow with the root of the text's size: 4,000 pieces for 3.5 MB, and 32,000 from 230 MB on."""
    return min(math.ceil(2.1 * scale * math.sqrt(text_bytes)), most)


def _automatic_size(text: list[str], most: int, scale: float) -> int:
    size = suitable_size(sum(len(line.encode()) for line in text), most, scale)
    characters = len(set().union(*text[:: 1 + len(text) // 100_000]))
    return 8 * math.ceil(max(size, 1.5 * characters + 2 * _BYTE_PIECES) / 8)


def _explain(message: str, size: int | None) -> UserError:
    if limit := re.search(r"Please set it to a value <= (\d+)", message):
        problem = f"too large for this corpus, which allows at most {limit[1]}"
    elif limit := re.search(r"smaller than required_chars\. \d+ vs (\d+)", message):
        problem = f"too small for this corpus, whose characters alone need {limit[1]}"
    else:
        return UserError(f"SentencePiece could not learn a vocabulary: {message}")
    return UserError(f"a vocabulary of {size} pieces is {problem}. Change the size, or set it to `auto`.")
