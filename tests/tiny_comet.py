"""Tiny COMET models with random weights, laid out as Marian's converter writes Unbabel's."""

import io
from functools import cache

import numpy as np
import sentencepiece
import yaml

KINDS = ("comet", "comet-qe", "comet-unified")
PIECES, MAX_LENGTH = 70, 64
_TEXT = [
    "Příliš žluťoučký kůň úpěl ďábelské ódy, a pes běží přes 12 polí.",
    "The quick brown fox jumps over the lazy dog, and a cat sat on 34 mats.",
    "Muž a žena vidí malého psa. Dítě čte velkou knihu!",
    "A man and a woman see a small dog. Does the child read a big book?",
]


@cache
def vocabulary(size=PIECES):
    """A SentencePiece model with XLM-R's ids: 0 for the unknown, 1 for the start and 2 for the end."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_TEXT), model_writer=model, vocab_size=size, num_threads=1, minloglevel=2
    )
    return model.getvalue()


def tiny_comet(folder, kind="comet-qe", seed=0, width=16, depth=1, options=None, tensors=None):
    """Write model.npz and vocab.spm into `folder`, and return it.

    `options` and `tensors` replace the usual ones, and an option that is None is left out.
    """
    config = {
        "type": kind,
        "dim-emb": width,
        "dim-vocabs": [PIECES],
        "enc-depth": depth,
        "max-length": MAX_LENGTH,
        "tied-embeddings-all": True,
        "transformer-heads": 2,
        "transformer-dim-ffn": 4 * width,
        "transformer-ffn-activation": "gelu",
        "transformer-train-position-embeddings": True,
        "transformer-postprocess-emb": "nd",
        "bert-train-type-embeddings": False,
        "bert-type-vocab-size": 0,
        "comet-prepend-zero": True,
        "comet-mix": True,
        "comet-final-sigmoid": True,
        "comet-pooler-ffn": [12, 8],
    }
    if kind == "comet-unified":
        config |= {
            "input-join-fields": True,
            "input-reorder": [1, 0],
            "separator-symbol": "</s>",
            "comet-use-separator": True,
            "comet-pool": "cls",
        }
    config = {name: value for name, value in (config | (options or {})).items() if value is not None}
    random = np.random.default_rng(seed)
    weights = {
        name: np.float32(name.endswith(("norm->weight", "gamma")) + random.normal(0, shape[0] ** -0.5, shape))
        for name, shape in _shapes(config)
    }
    weights["special:model.yml"] = np.frombuffer(yaml.safe_dump(config).encode() + b"\0", np.int8)
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / "model.npz", **weights | (tensors or {}))
    (folder / "vocab.spm").write_bytes(vocabulary())
    return folder


def _shapes(config):
    width, inner, encoder = config["dim-emb"], config["transformer-dim-ffn"], "CometEncoder->encoder"

    def dense(name, inputs, outputs):
        return [(f"{name}->weight", (inputs, outputs)), (f"{name}->bias", (outputs,))]

    def norm(name):
        return [(f"{name}->norm->weight", (width,)), (f"{name}->norm->bias", (width,))]

    def linear(parent, place):
        return f"{parent}->layers->at({place})->as<marian::nn::Linear>()"

    yield "Wemb", (config["dim-vocabs"][0], width)
    yield f"{encoder}->positionEmbedding->embeddings", (config["max-length"], width)
    yield f"{encoder}->weights", (config["enc-depth"] + 1,)
    yield f"{encoder}->gamma", (1,)
    yield from norm(f"{encoder}->preprocessor")
    for number in range(config["enc-depth"]):
        layer = f"{encoder}->layers->at({number})->as<marian::nn::TransformerEncoderLayer>()"
        for role in "qkvo":
            yield from dense(f"{layer}->selfAttentionBlock->selfAttention->{role}Proj", width, width)
        yield from dense(linear(f"{layer}->filterBlock", 0), width, inner)
        yield from dense(linear(f"{layer}->filterBlock", 3), inner, width)
        for block in ("selfAttentionBlock", "filterBlock"):
            yield from norm(f"{layer}->{block}->postprocessor")
    features = {"comet": 6, "comet-qe": 4}.get(config["type"], 1) * width
    sizes = [features, *config["comet-pooler-ffn"], 1]
    for number in range(3):
        yield from dense(linear("CometQEPooler", 3 * number), *sizes[number : number + 2])
