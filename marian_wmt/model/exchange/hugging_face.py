"""The MarianMT folders of Hugging Face's transformers: read one, and write one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from safetensors.numpy import save

from marian_wmt.core.arrays import Floats32
from marian_wmt.core.files import as_json
from marian_wmt.engine.decoding import END, UNKNOWN
from marian_wmt.engine.weights import SINUSOIDS, position_encodings
from marian_wmt.model.config import LIBRARY_CONFIG, DefaultSearch
from marian_wmt.model.exchange.generation import GenerationConfig, TokenId
from marian_wmt.model.exchange.library_files import GENERATION_FILE, read_json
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
from marian_wmt.model.record import MAX_LENGTH, ModelRecord
from marian_wmt.preprocessing.chain import FILLER

_PAD = "<pad>"
_POSITIONS = 512
_ACTIVATIONS = {"relu": "relu", "swish": "swish", "silu": "swish", "gelu": "gelu", "gelu_python": "gelu"}
_EMBEDDINGS = {
    SOURCE: "model.encoder.embed_tokens.weight",
    TARGET: "model.decoder.embed_tokens.weight",
    OUTPUT: "lm_head.weight",
}
_SHARED = "model.shared.weight"
_POSITION_TABLES = [f"model.{side}.embed_positions.weight" for side in ("encoder", "decoder")]

_Dimension = Annotated[int, Meta(ge=1)]


@dataclass(frozen=True)
class _MarianConfig:
    """The architecture in a `config.json`, with the defaults of transformers."""

    d_model: _Dimension = 1024
    encoder_layers: _Dimension = 12
    decoder_layers: _Dimension = 12
    encoder_ffn_dim: _Dimension = 4096
    decoder_ffn_dim: _Dimension = 4096
    encoder_attention_heads: _Dimension = 16
    decoder_attention_heads: _Dimension = 16
    activation_function: str = "gelu"
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True


@dataclass(frozen=True)
class _AddedToken:
    """A token that the tokenizer finds in the text before SentencePiece sees it."""

    content: str
    special: bool = False


@dataclass(frozen=True)
class _TokenizerConfig:
    """What we read of a `tokenizer_config.json`."""

    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False
    eos_token: str | _AddedToken = END
    unk_token: str | _AddedToken = UNKNOWN
    pad_token: str | _AddedToken | None = _PAD
    added_tokens_decoder: dict[str, _AddedToken] = field(default_factory=dict)


def read(folder: Path, stored: Mapping[str, Floats32]) -> ImportedModel:
    """Convert the tensors of a MarianMT folder to a Marian model that computes the same function."""
    config = read_json(folder / LIBRARY_CONFIG, _MarianConfig)
    settings, generation = folder / "tokenizer_config.json", GenerationConfig.read(folder)
    tokenizer = read_json(settings, _TokenizerConfig) if settings.exists() else _TokenizerConfig()
    if config.activation_function not in _ACTIVATIONS:
        raise Unconvertible(f"the activation function {config.activation_function}")
    options = transformer_options(
        config.d_model,
        (config.encoder_layers, config.decoder_layers),
        (config.encoder_ffn_dim, config.decoder_ffn_dim),
        (config.encoder_attention_heads, config.decoder_attention_heads),
        _ACTIVATIONS[config.activation_function],
    )
    named = {ours: np.atleast_2d(stored[theirs].T) for ours, theirs in _layer_names(options)}
    named |= _embeddings(config, stored)
    named[OUTPUT_BIAS] = stored.get("final_logits_bias", np.zeros((1, len(named[OUTPUT])), "float32"))
    source = _tokens(folder / "vocab.json", tokenizer, len(named[SOURCE]))
    target_file = "target_vocab.json" if tokenizer.separate_vocabs else "vocab.json"
    target = _tokens(folder / target_file, tokenizer, len(named[TARGET]))
    if generation.eos_token_id not in (None, target.index(END), [target.index(END)]):
        raise ValueError(f"eos_token_id is {generation.eos_token_id}, but {END} is {target.index(END)}")
    if generation.decoder_start_token_id is None:
        raise KeyError("decoder_start_token_id")

    network = PortableModel(options, named, (source, target))
    network.check()
    if tables := [stored[name] for name in _POSITION_TABLES if name in stored]:
        network.take_positions(tables)
    else:
        network.options[SINUSOIDS] = "transformers"
    if not config.scale_embedding:
        network.undo_embedding_scale()
    network.start_from(generation.decoder_start_token_id)
    network.ban([row for row in generation.banned if target[row] not in (END, UNKNOWN)])
    unused = re.compile(f"{_PAD}|{FILLER.format('[0-9]+')}").fullmatch
    kept_source, kept_target = ([token for token in side if not unused(token)] for side in (source, target))

    record = ModelRecord.read(folder)
    if not record.source:
        record = record.with_languages(tokenizer.source_lang, tokenizer.target_lang)
    if generation.forced_bos_token_id is not None:
        record = replace(record, target_tags=(target[generation.forced_bos_token_id],))
    return ImportedModel(network.renumbered(kept_source, kept_target), generation.search, record)


def write(network: PortableModel, search: DefaultSearch, record: ModelRecord, folder: Path) -> None:
    """Write all of a MarianMT folder but its SentencePiece models. The record's tags are whole tokens."""
    network = _padded(network, record.source_tags)
    options, (source, target) = network.options, network.tokens
    shared, tied = network.shares_embeddings and network.ties_output, network.ties_output
    # A repetition runs on until this length, since `generate` has no limit that follows from the source.
    longest = _POSITIONS if record.max_length == MAX_LENGTH else record.max_length + 2
    positions = max(_POSITIONS, longest)

    named = {theirs: network.tensors[ours].T.squeeze() for ours, theirs in _layer_names(options)}
    embeddings = {SOURCE: _SHARED} if shared else _EMBEDDINGS
    named |= {
        theirs: network.tensors[ours] for ours, theirs in embeddings.items() if ours != OUTPUT or not tied
    }
    named["final_logits_bias"] = network.tensors[OUTPUT_BIAS]
    if SINUSOIDS not in options:  # transformers loads these in place of its own, which are not Marian's
        named |= dict.fromkeys(_POSITION_TABLES, position_encodings(options["dim-emb"], positions))
    contiguous = {name: np.ascontiguousarray(tensor, "float32") for name, tensor in named.items()}
    (folder / "model.safetensors").write_bytes(save(contiguous, {"format": "pt"}))

    hidden = options.get("transformer-dim-ffn", 2048)
    architecture = _MarianConfig(
        d_model=options["dim-emb"],
        encoder_layers=options["enc-depth"],
        decoder_layers=options["dec-depth"],
        encoder_ffn_dim=hidden,
        decoder_ffn_dim=options.get("transformer-decoder-dim-ffn") or hidden,
        encoder_attention_heads=options["transformer-heads"],
        decoder_attention_heads=options["transformer-heads"],
        activation_function=options.get("transformer-ffn-activation", "swish"),
        scale_embedding=True,
        share_encoder_decoder_embeddings=shared,
        tie_word_embeddings=tied,
    )
    pad = len(target) - 1
    ids = {"pad_token_id": pad, "decoder_start_token_id": pad, "eos_token_id": 0, "forced_eos_token_id": 0}
    sizes = {
        "vocab_size": len(source),
        "decoder_vocab_size": len(target),
        "max_position_embeddings": positions,
    }
    generation = {"num_beams": search.beam, "max_length": longest, "bad_words_ids": [[1], [pad]], **ids}
    files: dict[str, Any] = {
        LIBRARY_CONFIG: {"model_type": "marian", "architectures": ["MarianMTModel"], **vars(architecture)}
        | sizes
        | ids,
        GENERATION_FILE: generation
        | ({"length_penalty": search.normalize} if search.beam > 1 else {})
        | ({"forced_bos_token_id": target.index(record.target_tags[0])} if record.target_tags else {}),
        "tokenizer_config.json": {
            "tokenizer_class": "MarianTokenizer",
            "source_lang": record.source,
            "target_lang": record.target,
            "separate_vocabs": source != target,
            "additional_special_tokens": record.source_tags,
            "clean_up_tokenization_spaces": False,
            "model_max_length": positions,
        },
        "vocab.json": {token: index for index, token in enumerate(source)},
    }
    if source != target:
        files["target_vocab.json"] = {token: index for index, token in enumerate(target)}
    for name, content in files.items():  # in ASCII, since the tokenizer reads them in the locale's encoding
        (folder / name).write_text(as_json(content, indent=None if "vocab" in name else 2) + "\n")


def _padded(network: PortableModel, tags: Sequence[str]) -> PortableModel:
    """Give special tokens the same ids on both sides, as `MarianTokenizer` assumes.

    `<pad>` comes last, as in the published models, so the smaller vocabulary gets fillers. The decoder starts
    from its embedding, which must be zero.
    """
    sides = [list(dict.fromkeys([END, UNKNOWN, *tags, *side])) for side in network.tokens]
    sides = [[token for token in side if token != _PAD] for side in sides]
    size = max(map(len, sides))
    source, target = ([*side, *map(FILLER.format, range(len(side), size)), _PAD] for side in sides)
    network = network.renumbered(source, target)
    for name in _EMBEDDINGS:
        network.tensors[name][-1] = 0
    return network


def _layer_names(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield Marian's name and transformers' name of each tensor in the layers."""
    for side, layer, kind in sublayers(options):
        ours, theirs = f"{side}_l{layer + 1}_{kind}", f"model.{side}.layers.{layer}"
        block = {"self": "self_attn", "context": "encoder_attn", "ffn": "final"}[kind]
        attention = {part[0]: f"{block}.{part}_proj" for part in ("q", "k", "v", "out")}
        for part, linear in ({"1": "fc1", "2": "fc2"} if kind == "ffn" else attention).items():
            yield f"{ours}_W{part}", f"{theirs}.{linear}.weight"
            yield f"{ours}_b{part}", f"{theirs}.{linear}.bias"
        norm = f"{ours}_{'ffn' if kind == 'ffn' else 'Wo'}_ln"
        yield f"{norm}_scale", f"{theirs}.{block}_layer_norm.weight"
        yield f"{norm}_bias", f"{theirs}.{block}_layer_norm.bias"


def _embeddings(config: _MarianConfig, stored: Mapping[str, Floats32]) -> dict[str, Floats32]:
    """Find the two embeddings and the output layer. Of tied tensors, a file may hold any one."""
    source, target, output = _EMBEDDINGS.values()
    shared = [_SHARED, source, target] if config.share_encoder_decoder_embeddings else []
    tied = [output] if config.tie_word_embeddings else []
    candidates = {
        SOURCE: [source, *shared, *(tied if shared else [])],
        TARGET: [target, *shared, *tied],
        OUTPUT: [output, *([target, *shared] if tied else [])],
    }
    return {
        ours: stored[next((name for name in names if name in stored), names[0])]
        for ours, names in candidates.items()
    }


def _tokens(path: Path, tokenizer: _TokenizerConfig, rows: int) -> list[str]:
    """List the token of each row of an embedding matrix, with Marian's names for the special ones."""
    by_id = {index: token for token, index in read_json(path, dict[str, TokenId]).items()}
    if max(by_id, default=0) >= rows:
        raise ValueError(f"{path.name} has ids up to {max(by_id):,}, but the weights have {rows:,} rows")
    older = path.with_name("added_tokens.json")
    listed = read_json(older, dict[str, TokenId]) if older.exists() else {}
    added = {index: _AddedToken(token) for token, index in listed.items()}
    added |= {int(index): token for index, token in tokenizer.added_tokens_decoder.items()}
    for index, token in added.items() if path.name == "vocab.json" else ():
        if not token.special and not re.fullmatch("<.+>|>>.+<<", token.content):
            raise Unconvertible(f"a tokenizer with added words, such as '{token.content}'")
        by_id[index] = token.content
    special = {_PAD: tokenizer.pad_token, UNKNOWN: tokenizer.unk_token, END: tokenizer.eos_token}
    names = {getattr(token, "content", token): name for name, token in special.items()}
    tokens = [
        names.get(by_id[row], by_id[row]) if row in by_id else FILLER.format(row) for row in range(rows)
    ]
    for required in (END, UNKNOWN):
        if required not in tokens:
            raise ValueError(f"{path.name} has no {required}")
    return tokens
