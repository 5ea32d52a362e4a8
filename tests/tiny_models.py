"""Real Marian models that learn a word-for-word language in seconds. Each is trained once per session."""

import random
import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import sentencepiece
import yaml

from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.text import write_lines
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.weights import PADDING, save_weights
from marian_wmt.model.engines import EngineOptions
from marian_wmt.model.ensemble import ModelEnsemble, transformer_shapes
from marian_wmt.model.folder import ModelFolder, save_model
from marian_wmt.model.network import Network
from marian_wmt.preprocessing.subwords import SentencePiece

WORDS = dict(
    entry.split(":")
    for entry in "pes:dog kočka:cat muž:man žena:woman dům:house voda:water strom:tree ryba:fish".split()  # noqa: SIM905
)
LOUD = "<LOUD>"
"""A target tag: translations that start with it end in `!` instead of `.`."""

SHAPE = {
    "type": "transformer",
    "enc-depth": 1,
    "dec-depth": 1,
    "dim-emb": 32,
    "transformer-dim-ffn": 64,
    "transformer-heads": 2,
    "transformer-ffn-activation": "relu",
    "tied-embeddings-all": True,
}
VARIANTS = {
    "pre-norm": {
        "transformer-preprocess": "n",
        "transformer-postprocess": "da",
        "transformer-postprocess-top": "n",
    },
    "swish, untied, no output bias": {
        "transformer-ffn-activation": "swish",
        "tied-embeddings-all": False,
        "output-omit-bias": True,
    },
    "gelu, deep": {"transformer-ffn-activation": "gelu", "enc-depth": 3, "dec-depth": 2},
    "highway": {"transformer-postprocess": "dh"},
    "right-to-left": {"right-left": True},
}


def sentences(count, seed=0):
    """Sources with their right translations."""
    generator = random.Random(seed)
    rows = [generator.sample(sorted(WORDS), generator.randint(1, 4)) for _ in range(count)]
    sources = [" ".join(row).capitalize() + "." for row in rows]
    return sources, [" ".join(map(WORDS.get, row)).capitalize() + "." for row in rows]


@cache
def _scratch():
    return tempfile.TemporaryDirectory(prefix="tiny-models-")


def run_marian(tool, options, folder):
    with Marian.locate().start(tool, options, folder / f"{tool}.yml", Hardware(1)) as process:
        return process.stdout.read().decode()


@cache
def vocabulary(sides="both", **options):
    sources, targets = sentences(500)
    text = {"source": sources, "target": [*targets, "!"], "both": [*sources, *targets, "!"]}[sides]
    path = Path(tempfile.mkdtemp(dir=_scratch().name)) / "vocab.spm"
    settings = {
        "eos_id": 0,
        "unk_id": 1,
        "bos_id": -1,
        "control_symbols": [LOUD, "<BT>"],
        "byte_fallback": True,
    }
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(text),
            model_writer=file,
            vocab_size=400,
            hard_vocab_limit=False,
            character_coverage=1,
            normalization_rule_name="identity",
            minloglevel=2,
            **settings | options,
        )
    return path


def _train(vocabularies, updates, options, source_tag=None):
    folder = Path(tempfile.mkdtemp(dir=_scratch().name))
    sources, targets = sentences(3000, seed=1)
    loud = [index % 5 == 0 for index in range(len(targets))]
    targets = [line[:-1] + "!" if shout else line for line, shout in zip(targets, loud, strict=True)]
    tags = ([source_tag], []) if source_tag else ([], [LOUD])
    for name, lines, path, tag in zip(
        ("source", "target"), (sources, targets), vocabularies, tags, strict=True
    ):
        encoded = zip(SentencePiece(path).encode(lines), loud, strict=True)
        write_lines(folder / name, (" ".join(tag * shout + pieces) for pieces, shout in encoded))
    return train_in(folder, vocabularies, updates, options)


def train_in(folder, vocabularies, updates, options):
    """Train on the pieces in the files `source` and `target`."""
    training = {
        "model": "weights.npz",
        "train-sets": ["source", "target"],
        "vocabs": [str(path) for path in vocabularies],
        "no-spm-encode": True,
        "after": f"{updates}u",
        "mini-batch": 32,
        "maxi-batch": 1,
        "learn-rate": 0.01,
        "lr-warmup": 50,
        "lr-decay-inv-sqrt": [50],
        "cost-type": "ce-mean-words",
        "seed": 1,
        "cpu-threads": 1,
        "data-threads": 1,
        "workspace": 32,
    }
    run_marian("train", SHAPE | training | options, folder)
    return folder


def model(variant=None):
    """A model folder. The plain one translates without a mistake; the variants are only half trained."""
    return _model(variant)


@cache
def _model(variant):
    folder = _train([vocabulary()] * 2, 150 if variant else 600, VARIANTS.get(variant, {}))
    pieces = (folder / "target").read_text().split()
    save_model(folder / "model", folder / "weights.npz", vocabulary(), "cs", "en", 4, 1.0, 12, pieces)
    return folder / "model"


@cache
def source_tagged():
    """A model that is given `<BT>` before each source, and for that reason ends its translations in `!`."""
    folder = _train([vocabulary()] * 2, 600, {}, "<BT>")
    save_model(
        folder / "model", folder / "weights.npz", vocabulary(), "cs", "en", 4, 1.0, source_tags=["<BT>"]
    )
    return folder / "model"


@cache
def separate_vocabularies():
    """Someone else's model, with a SentencePiece model for each side and the config that Marian wrote."""
    vocabularies = [vocabulary("source"), vocabulary("target", eos_id=2, unk_id=0, bos_id=1)]
    trained = _train(vocabularies, 1000, {"tied-embeddings-all": False, "tied-embeddings": True})
    folder = trained / "shipped"
    folder.mkdir()
    shutil.copy(trained / "weights.npz", folder)
    shutil.copy(trained / "weights.npz.decoder.yml", folder / "decoder.yml")
    return folder


def as_opus_mt(folder, renamed=None):
    """Number the pieces in another order, in a YAML file, beside a SentencePiece model for each side."""
    pieces = SentencePiece(folder / "vocab.spm").pieces()
    order = [0, 1, *range(len(pieces) - 1, 1, -1)]
    tensors = dict(np.load(folder / "model.npz"))
    tensors["Wemb"] = tensors["Wemb"][order]
    tensors["decoder_ff_logit_out_b"] = np.ascontiguousarray(tensors["decoder_ff_logit_out_b"][:, order])
    opus = folder.with_name("opus")
    opus.mkdir()
    np.savez(opus / "opus.npz.best-perplexity.npz", **tensors)
    ids = {(renamed or {}).get(pieces[old], pieces[old]): new for new, old in enumerate(order)}
    (opus / "opus.vocab.yml").write_text(yaml.safe_dump(ids, allow_unicode=True, sort_keys=False))
    for side in ("source", "target"):
        shutil.copy(vocabulary(side), opus / f"{side}.spm")
    (opus / "decoder.yml").write_text(
        "relative-paths: true\nmodels:\n  - opus.npz.best-perplexity.npz\n"
        "vocabs:\n  - opus.vocab.yml\n  - opus.vocab.yml\nbeam-size: 6\nnormalize: 1\nword-penalty: 0\n"
    )
    return opus


def copy(folder, to, change=None):
    """Copy a model folder, letting `change` edit the dictionary of its tensors."""
    shutil.copytree(folder, to)
    if change:
        with np.load(to / "model.npz") as archive:
            tensors = dict(archive)
        change(tensors)
        np.savez(to / "model.npz", **tensors)
    return to


def untrained(folder, options=None, subwords=None, **settings):
    """A model folder with random weights of any plain Transformer's shape. `settings` go to `save_model`."""
    subwords = subwords or vocabulary()
    size, generator = len(SentencePiece(subwords).pieces()), np.random.default_rng(1)
    options = SHAPE | {"dim-vocabs": [size, size]} | (options or {})
    tensors = {
        name: generator.normal("_ln_scale" in name, 0.15, shape)
        for name, shape in transformer_shapes(options, size, size).items()
    }
    folder.mkdir()
    save_weights(folder / "model.npz", options, tensors | {PADDING: np.zeros((1, 64))})
    save_model(folder, folder / "model.npz", subwords, "cs", "en", 4, 1.0, 12, **settings)
    return folder


def log_probabilities(folder, sources, targets, engine="auto", tags=()):
    """The exact log-probability of every piece of the targets, in one array."""
    ensemble = ModelEnsemble([ModelFolder.open(folder)])
    start = ensemble.source.tag_ids(tags, "source")
    pairs = zip(ensemble.source.encode(sources), ensemble.target.encode(targets), strict=True)
    network = Network(ensemble, EngineOptions(Hardware(1), engine, exact=True))
    return np.concatenate(network.score_pieces([(start + source, target) for source, target in pairs]))
