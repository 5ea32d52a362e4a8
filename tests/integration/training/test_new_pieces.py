"""Every kind of vocabulary takes new characters and words, and the model keeps all that it had."""

import random
from collections import Counter

import new_domain
import numpy as np
import pytest
import tiny_models

from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine.weights import save_weights, tensors
from marian_wmt.model.ensemble import ModelEnsemble, transformer_shapes
from marian_wmt.model.folder import ModelFolder, copy_model, save_model
from marian_wmt.preprocessing.bpe import HEADER, bpe_vocabulary, learn_merges
from marian_wmt.preprocessing.chain import SUFFIX, Side
from marian_wmt.preprocessing.subwords import learn_subwords
from marian_wmt.training.new_embeddings import place_by_translations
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
    return with_random_weights(folder, sizes)


def with_random_weights(folder, sizes):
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
    before, after = (
        ModelEnsemble([parent]),
        ModelEnsemble([child]),
    )  # it checks the tensors against the vocabularies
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
    tokens, embeddings = (
        ModelEnsemble([extended]).source.tokens,
        dict(tensors(extended.checkpoints[0]))["Wemb"],
    )
    assert added == (1, 1) and tokens[-1] == "é"
    assert embeddings[-1] == pytest.approx(embeddings[tokens.index("e")])


def test_unseen_words_of_a_related_language_get_the_embeddings_of_their_cognates(shared_data, tmp_path):
    lines = list(read_lines(shared_data / "upper-sorbian/dev.hsb.gz"))
    relative = [line.translate(str.maketrans("hčř", "gcś")) for line in lines]
    for language, size in (("cs", 1500), ("en", 300)):
        (path := tmp_path / f"{language}.spm").write_bytes(learn_subwords(lines, size, size, (), False, 1))
        Side(subwords=path, vocabulary=path).write(tmp_path / (language + SUFFIX))
    parent = ModelFolder.open(with_random_weights(tmp_path, [1500, 300]))
    (tmp_path / "files").mkdir()

    child, _ = extend(parent, [(line, "a") for line in relative[:500]], tmp_path / "files", False, True)

    before, after = (ModelEnsemble([model]).source for model in (parent, child))
    seen = set(" ".join(lines[:500]).split())
    words = sorted({word for line in lines[500:] for word in line.split() if {*word} & {*"hčř"}} - seen)
    respelt = [word.translate(str.maketrans("hčř", "gcś")) for word in words]

    def spelt_alike(codec):
        pairs = zip(before.chain.encode(words), codec.chain.encode(respelt), strict=True)
        return sum(list(map(len, old)) == list(map(len, new)) for old, new in pairs) / len(words)

    assert spelt_alike(after) > 0.8 > 0.3 > spelt_alike(before)
    used = {index for ids in after.encode(relative[:500]) for index in ids}
    unused = [
        index for index in range(1500, len(after.tokens)) if index not in used and "g" in after.tokens[index]
    ]
    embeddings = dict(tensors(child.checkpoints[0]))["encoder_Wemb"]
    old_rows = {row.tobytes() for row in dict(tensors(parent.checkpoints[0]))["encoder_Wemb"]}
    assert unused and all(embeddings[index].tobytes() in old_rows for index in unused)


def test_a_new_piece_is_placed_beside_the_old_one_with_the_same_translation():
    generator = np.random.default_rng(1)
    targets = generator.normal(size=(60, 8)).astype("float32")
    old = targets @ np.linalg.qr(generator.normal(size=(8, 8)))[0].astype("float32")
    model = {"encoder_Wemb": np.vstack([old, old[:1]]), "decoder_Wemb": targets}
    meanings = [tuple(generator.choice(60, 4, replace=False).tolist()) for _ in range(900)]
    sources = [tuple(60 if piece == 7 else piece for piece in line) for line in meanings]

    place_by_translations(model, sources, meanings, np.float32(np.arange(61) == 60))

    assert np.array_equal(model["encoder_Wemb"][:60], old)
    assert np.argmax(old @ model["encoder_Wemb"][60] / np.linalg.norm(old, axis=1)) == 7
