"""Translate with a Transformer Base of 32,000 pieces.

Its weights are untrained and never end a sentence, so it says nothing of quality. For all decoders to do the
same work, each source is cut to 23 pieces and each output ends at 24.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import sentencepiece
from jobs import Bench, Job
from texts import news, untuned
from timing import measure

from features.translate import Peer, marian, translating
from marian_wmt.corpus.text import write_lines
from marian_wmt.model.folder import ModelFolder, save_model
from marian_wmt.preprocessing.subwords import SentencePiece

PIECES = 23


def untrained_base(folder: Path) -> ModelFolder:
    weights, text, pairs = folder / "base.npz", folder / "text", news(*range(2008, 2019))
    layout = {"eos_id": 0, "unk_id": 1, "bos_id": -1, "normalization_rule_name": "identity"}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=chain(*pairs),
        model_prefix=folder / "base",
        vocab_size=32000,
        minloglevel=2,
        **layout,
    )
    vocabulary = (folder / "base.model").rename(folder / "base.spm")
    write_lines(text, ["a"])
    training = ["--task", "transformer-base", "--mini-batch-fit=false", "--after", "1u", "--workspace", 1000]
    files = ["--model", weights, "--train-sets", text, text, "--vocabs", vocabulary, vocabulary]
    measure(marian("train", *training, *files, "--cpu-threads", 1, "--quiet"))
    tensors = dict(np.load(weights))
    tensors["decoder_ff_logit_out_b"][0, 0] = -1000
    np.savez(weights, **tensors)
    written = chain.from_iterable(SentencePiece(vocabulary).encode([english for _, english in pairs]))
    save_model(folder / "base", weights, vocabulary, "cs", "en", beam=4, normalize=1, target_pieces=written)
    with (folder / "base" / "decoder.yml").open("a") as config:
        config.write("max-length-factor: 1\n")
    return ModelFolder.open(folder / "base")


def jobs(bench: Bench) -> Iterator[Job]:
    model = untrained_base(bench.folder)
    subwords = SentencePiece(model.sides[0].subwords)
    cut = [subwords.decode(pieces[:PIECES]) for pieces in subwords.encode([cs for cs, _ in untuned()])]
    lines = [line for line, pieces in zip(cut, subwords.encode(cut), strict=True) if len(pieces) == PIECES]
    peer, sizes = Peer(model, news(2018), bench.folder), list(bench.sizes(1, 20))
    yield from translating(bench, "Translate with Base", model, peer, lines, sizes, whole=True)
