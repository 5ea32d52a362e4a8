"""Every kind of vocabulary takes new characters and words, and the model keeps all that it had."""

import random
from collections import Counter

import new_domain
import numpy as np
import pytest
import tiny_models

from marian_wmt.corpus.text import write_lines
from marian_wmt.engine.weights import save_weights, tensors
from marian_wmt.model.ensemble import Ensemble, transformer_shapes
from marian_wmt.model.folder import ModelFolder, copy_model, save_model
from marian_wmt.preprocessing.bpe import HEADER, bpe_vocabulary, learn_merges
from marian_wmt.preprocessing.chain import SUFFIX, Side
from marian_wmt.training.new_pieces import extend

OLD = tiny_models.sentences(200)


def with_bpe(folder, byte_fallback):
    """Random weights with Moses's tokeniser, BPE for each language, and an output layer of its own."""
    folder.mkdir()
    sizes = []
    for language, lines in zip(("cs", "en"), OLD, strict=True):
        words = Counter(" ".join(lines).replace(".", " .").split())
        merges = learn_merges(words, None, 200, ())
        pieces = bpe_vocabulary(words, merges, (), byte_fallback)
        side = Side(
            moses=language, subwords=folder / f"{language}.bpe", vocabulary=folder / f"{language}.vocab"
        )
        write_lines(side.subwords, [HEADER, *map(" ".join, merges)])
        write_lines(side.vocabulary, pieces)
        side.write(folder / (language + SUFFIX))
        sizes.append(len(pieces))
    options = tiny_models.SHAPE | {"tied-embeddings-all": False, "dim-vocabs": sizes}
    draw = np.random.default_rng(1).normal
    random_weights = {name: draw(size=shape) for name, shape in transformer_shapes(options, *sizes).items()}
    save_weights(folder / "model.npz", options, random_weights)
    save_model(folder / "model", folder / "model.npz", folder, "cs", "en", 4, 1.0)
    return folder / "model"


def with_sentencepiece(**options):
    return lambda folder: tiny_models.untrained(folder, subwords=tiny_models.vocabulary(**options))


MODELS = {
    "joint": with_sentencepiece(),
    "no bytes": with_sentencepiece(byte_fallback=False),
    "sentencepiece's bpe": with_sentencepiece(model_type="bpe"),
    "separate": lambda _: tiny_models.separate_vocabularies(),
    "opus-mt": lambda folder: tiny_models.as_opus_mt(tiny_models.untrained(folder)),
    "moses and bpe": lambda folder: with_bpe(folder, True),
    "moses and bpe, no bytes": lambda folder: with_bpe(folder, False),
}


@pytest.mark.parametrize("kind", MODELS)
def test_new_text_is_spelt_in_few_pieces_and_old_text_as_before(kind, tmp_path):
    parent, generator = ModelFolder.open(MODELS[kind](tmp_path / "parent")), random.Random(kind)
    odd = ["".join(generator.choices("abžßñøΩжд", k=generator.randint(1, 6))) for _ in range(60)]
    new = [*new_domain.pairs(), *zip(odd[:30], odd[30:], strict=True)]
    (tmp_path / "files").mkdir()

    extended, added = extend(parent, new, tmp_path / "files", words=True)

    child = copy_model(extended, tmp_path / "child")
    before, after = Ensemble([parent]), Ensemble([child])  # it checks the tensors against the vocabularies
    sides = zip((before.source, before.target), (after.source, after.target), strict=True)
    for (old, grown), count, lines, old_lines in zip(sides, added, zip(*new, strict=True), OLD, strict=True):
        assert grown.tokens[: -count or None] == old.tokens and len(set(grown.tokens)) == len(grown.tokens)
        assert grown.encode(old_lines) == old.encode(old_lines)
        assert list(map(grown.decode, grown.encode(lines))) == list(lines)
        assert sum(map(len, grown.encode(lines))) < 0.6 * sum(map(len, old.encode(lines)))
    grown_weights = dict(tensors(child.checkpoints[0]))
    for name, tensor in tensors(parent.checkpoints[0]):
        assert np.array_equal(grown_weights[name][tuple(map(slice, tensor.shape))], tensor), name


def test_without_words_only_characters_are_added_and_a_letter_starts_as_one_like_it(tmp_path):
    parent = ModelFolder.open(MODELS["no bytes"](tmp_path / "parent"))
    extended, added = extend(parent, [("pés", "dog")] * 50, tmp_path, words=False)
    tokens, embeddings = Ensemble([extended]).source.tokens, dict(tensors(extended.checkpoints[0]))["Wemb"]
    assert added == (1, 1) and tokens[-1] == "é"
    assert embeddings[-1] == pytest.approx(embeddings[tokens.index("e")])
