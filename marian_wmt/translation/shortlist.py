"""Leave out the source language's half of a joint vocabulary, which a model has never been taught to write.

The list is the same for every line. A lexical shortlist is made for each batch, and so would let a line
change its neighbours.
"""

from marian_wmt.engine.decoding import END, UNKNOWN
from marian_wmt.preprocessing.bpe import JOINER
from marian_wmt.translation.codec import Codec
from marian_wmt.translation.model import Model


def shortlist(model: Model, source: Codec, target: Codec) -> list[int]:
    """The target ids that are worth a score. Single characters and bytes stay, for names that are copied."""
    if model.target_pieces is not None:
        unused = set(target.tokens).difference(model.target_pieces)
    elif source is not target:
        unused = set(source.chain.subwords.pieces()).difference(target.chain.subwords.pieces())
    else:
        unused = set()
    always = {*target.tags.values(), target.tokens.index(END), target.tokens.index(UNKNOWN)}
    return [
        index
        for index, token in enumerate(target.tokens)
        if token not in unused
        or len(token.removesuffix(JOINER)) == 1
        or token.startswith("<0x")
        or index in always
    ]
