"""The model folders of CTranslate2: read one, and write one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from marian_wmt.core.arrays import Floats32
from marian_wmt.core.files import as_json
from marian_wmt.engine.ct2.conversion import convert
from marian_wmt.engine.decoding import END, UNKNOWN
from marian_wmt.model.config import LIBRARY_CONFIG, DefaultSearch
from marian_wmt.model.exchange.library_files import EXPORT_FILE, read_json
from marian_wmt.model.exchange.manifest import ExportManifest
from marian_wmt.model.exchange.portable import (
    OUTPUT,
    OUTPUT_BIAS,
    SOURCE,
    TARGET,
    ImportedModel,
    PortableModel,
    Unconvertible,
    sublayers,
    transformer_options,
)
from marian_wmt.model.record import ModelRecord

_SIDES = ("encoder", "decoder")
_ACTIVATIONS = {0: "relu", 2: "swish", 3: "gelu"}
_BLOCKS = {
    "self": ("self_attention", ("qkv", "o")),
    "context": ("attention", ("q", "kv", "o")),
    "ffn": ("ffn", ("1", "2")),
}
"""For each of Marian's blocks, CTranslate2's name, and the matrices that each of its linear layers joins."""


@dataclass(frozen=True)
class _SourceStart:
    """The token, if any, that a `config.json` has CTranslate2 put before each source."""

    add_source_bos: bool = False
    bos_token: str = "<s>"


def read(folder: Path, stored: Mapping[str, Floats32]) -> ImportedModel:
    """Turn the variables of a converted Marian model back into one. Quantisation has rounded its weights."""
    left, width = dict(stored), stored["decoder/embeddings/weight"].shape[1]
    pre_norm = bool(stored["decoder/pre_norm"])
    _check_switches(stored, width)
    options = transformer_options(
        width,
        [
            sum(name.startswith(side) and name.endswith("ffn/linear_0/weight") for name in left)
            for side in _SIDES
        ],
        [len(stored[f"{side}/layer_0/ffn/linear_0/weight"]) for side in _SIDES],
        [int(stored[f"{side}/num_heads"]) for side in _SIDES],
        _ACTIVATIONS[int(stored["decoder/activation"])],
        pre_norm,
    )
    named = {
        SOURCE: left.pop("encoder/embeddings_0/weight"),
        TARGET: left.pop("decoder/embeddings/weight"),
        OUTPUT: left.pop("decoder/projection/weight"),
    }
    named[OUTPUT_BIAS] = left.pop("decoder/projection/bias", np.zeros(len(named[OUTPUT]), "float32"))[None]

    def take_norm(ours: str, theirs: str, suffix: str = "") -> None:
        named[f"{ours}_ln_scale{suffix}"] = left.pop(f"{theirs}/layer_norm/gamma")[None]
        named[f"{ours}_ln_bias{suffix}"] = left.pop(f"{theirs}/layer_norm/beta")[None]

    for side, layer, kind in sublayers(options):
        block, linears = _BLOCKS[kind]
        ours, theirs = f"{side}_l{layer + 1}_{kind}", f"{side}/layer_{layer}/{block}"
        for number, parts in enumerate(linears):
            for letter, name in (("W", "weight"), ("b", "bias")):
                split = np.split(left.pop(f"{theirs}/linear_{number}/{name}"), len(parts))
                for part, tensor in zip(parts, split, strict=True):
                    named[f"{ours}_{letter}{part}"] = np.atleast_2d(tensor.T)
        take_norm(f"{ours}_{'ffn' if kind == 'ffn' else 'Wo'}", theirs, "_pre" if pre_norm else "")
    if "decoder/layer_norm/gamma" in left:
        options["transformer-postprocess-top"] = "n"
        for side in _SIDES:
            take_norm(f"{side}_top", side)

    network = PortableModel(options, named, (_tokens(folder, "source"), _tokens(folder, "target")))
    network.check()
    network.take_positions([left.pop(f"{side}/position_encodings/encodings") for side in _SIDES])
    if unknown := [name for name, tensor in left.items() if tensor.ndim]:
        raise Unconvertible(f"the variable {unknown[0]}")
    record, start = ModelRecord.read(folder), read_json(folder / LIBRARY_CONFIG, _SourceStart)
    if start.add_source_bos:
        record = replace(record, source_tags=(start.bos_token,))
    search = ExportManifest.read(folder).search if (folder / EXPORT_FILE).exists() else DefaultSearch()
    return ImportedModel(network, search, record)


def write(checkpoint: Path, tokens: Sequence[Sequence[str]], record: ModelRecord, folder: Path) -> None:
    """Write an int8 model that puts the record's source tag, if it has just one, before each source."""
    convert(checkpoint, tokens, range(len(tokens[1])), True, folder, compact=True)
    for path in folder.glob("*_vocabulary.json"):  # written with indents and escapes, at twice the size
        path.write_text(as_json(read_json(path, list[str]), ensure_ascii=False, separators=",:"), "utf-8")
    if len(record.source_tags) == 1:
        config = read_json(folder / LIBRARY_CONFIG) | vars(_SourceStart(True, record.source_tags[0]))
        (folder / LIBRARY_CONFIG).write_text(as_json(config, indent=2) + "\n")


def _check_switches(stored: Mapping[str, Floats32], width: int) -> None:
    """Refuse the kinds of Transformer that other toolkits' converters write."""
    if not stored["decoder/start_from_zero_embedding"]:
        raise Unconvertible("a decoder that starts from a token")
    for side in _SIDES:
        if not np.isclose(stored[f"{side}/scale_embeddings"], [1, math.sqrt(width)]).any():
            raise Unconvertible("its own scale for embeddings")
    for name in ("pre_norm", "activation"):
        if stored[f"encoder/{name}"] != stored[f"decoder/{name}"]:
            raise Unconvertible(f"another {name} in its encoder than in its decoder")
    if int(stored["decoder/activation"]) not in _ACTIVATIONS:
        raise Unconvertible("another activation function than ReLU, swish and exact GELU")


def _tokens(folder: Path, role: str) -> list[str]:
    shared = folder / "shared_vocabulary.json"
    tokens = read_json(shared if shared.exists() else folder / f"{role}_vocabulary.json", list[str])
    if not {END, UNKNOWN} <= set(tokens):
        raise ValueError(f"the {role} vocabulary lacks {END} or {UNKNOWN}")
    return tokens
