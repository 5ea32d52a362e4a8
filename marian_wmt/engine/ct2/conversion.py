"""Convert a Marian Transformer to a CTranslate2 model that computes the same function.

Converted models are cached by their content, and shared between processes.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from marian_wmt.core import downloads
from marian_wmt.core.errors import UserError
from marian_wmt.engine.decoding import END
from marian_wmt.engine.weights import SINUSOIDS, architecture, is_pre_norm, position_encodings, tensors

POSITIONS = 4096
"""The longest source or output that a converted model takes."""

_ACTIVATIONS = {"relu": "RELU", "swish": "SWISH", "gelu": "GELU"}
_SUPPORTED: dict[str, tuple[Any, ...]] = {
    # The first value is what Marian assumes of a model that is older than the option.
    "type": ("transformer",),
    "right-left": (False,),
    "ulr": (False,),
    "transformer-attention-mask": ("default",),
    "transformer-decoder-autoreg": ("self-attention",),
    "transformer-decoder-ffn-depth": (0, 2),
    "transformer-disable-position-embeddings": (False,),
    "transformer-ffn-activation": ("swish", "relu", "gelu"),
    "transformer-ffn-depth": (2,),
    "transformer-no-affine": (False,),
    "transformer-no-bias": (False,),
    "transformer-no-projection": (False,),
    "transformer-postprocess-emb": ("d", ""),
    "transformer-tied-layers": ([],),
    "transformer-train-position-embeddings": (False,),
}
_POST_NORM = {
    "transformer-preprocess": ("", "d"),
    "transformer-postprocess": ("dan", "an"),
    "transformer-postprocess-top": ("",),
}
_PRE_NORM = {
    "transformer-preprocess": ("n", "nd", "dn"),
    "transformer-postprocess": ("da", "a"),
    "transformer-postprocess-top": ("", "n"),
}
Loaded = TypeVar("Loaded")

KEEP_SECONDS = 30 * 24 * 3600


def unsupported_option(options: Mapping[str, Any]) -> str | None:
    """Name the Marian option that keeps a model from being converted, if there is one."""
    for name, allowed in (_SUPPORTED | (_PRE_NORM if is_pre_norm(options) else _POST_NORM)).items():
        if options.get(name, allowed[0]) not in allowed:
            return f"{name}: {options[name]}"
    return None


def convert(
    model: Path,
    vocabularies: Sequence[Sequence[str]],
    outputs: Sequence[int],
    quantize: bool,
    folder: Path,
    positions: int = POSITIONS,
) -> None:
    """Write the converted `model` into `folder`, with only the target ids in `outputs`.

    CTranslate2's own converter is not enough: its positional encodings and its layer-norm epsilon are not
    Marian's, and it cannot read the settings in recent model files.
    """
    from ctranslate2 import specs
    from ctranslate2.converters.marian import set_transformer_spec
    from ctranslate2.specs.model_spec import visit_spec

    options = architecture(model)
    shape = {
        "num_heads": options["transformer-heads"],
        "pre_norm": is_pre_norm(options),
        "no_final_norm": "n" not in options.get("transformer-postprocess-top", ""),
        "activation": specs.Activation[_ACTIVATIONS[options.get("transformer-ffn-activation", "swish")]],
    }
    spec = specs.TransformerSpec(
        specs.TransformerEncoderSpec(options["enc-depth"], **shape),
        specs.TransformerDecoderSpec(options["dec-depth"], **shape),
    )
    spec.register_source_vocabulary(list(vocabularies[0]))
    spec.register_target_vocabulary([vocabularies[1][index] for index in outputs])
    spec.config.add_source_eos = True
    spec.config.bos_token = spec.config.decoder_start_token = END  # its embedding is replaced by zeros
    spec.config.layer_norm_epsilon = 1e-6
    weights = {name: tensor.astype("float32", copy=False) for name, tensor in tensors(model)}
    weights["Wpos"] = position_encodings(options["dim-emb"], positions, options.get(SINUSOIDS))
    try:
        set_transformer_spec(spec, weights)
        if len(outputs) < len(vocabularies[1]):
            _keep_outputs(spec.decoder, list(outputs))
        if quantize:
            visit_spec(spec, _quantize)
        spec.validate()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{model} lacks some of its tensors. Copy or download it again.") from error
    spec.optimize()
    spec.save(str(folder))


def _keep_outputs(decoder: Any, outputs: list[int]) -> None:
    """Cut the output layer to a fixed shortlist, which costs nothing to apply and treats all lines alike."""
    for layer in (decoder.embeddings, decoder.projection):
        layer.weight = layer.weight[outputs]
    if decoder.projection.has_bias():
        decoder.projection.bias = decoder.projection.bias[outputs]


def _quantize(layer: Any, name: str, matrix: Any) -> None:
    """Quantise each row of a weight matrix to int8, such that the sum of two neighbours fits int8 too.

    Before VNNI, x86 multiplies two neighbouring weights by unsigned bytes and adds the products in 16 bits.
    The usual scaling overflows there, which costs more quality than the coarser steps do.
    """
    if not name.endswith("/weight"):
        return
    largest = abs(matrix).max(axis=1)
    if "embeddings" not in name:  # they are looked up, not multiplied
        largest = largest.clip(min=abs(matrix[:, :-1:2] + matrix[:, 1::2]).max(axis=1))
    layer.weight_scale = 127 / largest.clip(min=1e-20)
    layer.weight = (matrix * layer.weight_scale[:, None]).round().astype("int8")


def conversions_folder() -> Path:
    """Where converted models are kept. It is safe to delete at any time."""
    return downloads.cache_folder() / "ctranslate2"


def load_cached(key: str, build: Callable[[Path], None], load: Callable[[Path], Loaded]) -> Loaded:
    """Load the entry `key`, building it first if it is missing or damaged.

    An entry is built and loaded under a private name and then renamed, so it needs no lock: processes
    that race each use their own copy, and the first to finish leaves its copy behind.
    """
    entry = conversions_folder() / key
    if os.path.isdir(entry):  # noqa: PTH112 (false, not an error, for a home that cannot be read)
        with suppress(OSError):
            os.utime(entry)
        try:
            return load(entry)
        except (RuntimeError, ValueError):
            shutil.rmtree(entry, ignore_errors=True)
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        _forget_unused(entry.parent)
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=entry.parent))
    except OSError:  # compute nodes often have a read-only home
        partial = Path(tempfile.mkdtemp(prefix="marian-wmt-"))
    try:
        build(partial)
        loaded = load(partial)
        with suppress(OSError):
            partial.rename(entry)
        return loaded
    except OSError as error:
        error.filename = error.filename or str(partial.parent)
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def load_once(build: Callable[[Path], None], load: Callable[[Path], Loaded]) -> Loaded:
    """Build and load something that is not worth keeping."""
    with tempfile.TemporaryDirectory(prefix="marian-wmt-") as folder:
        build(Path(folder))
        return load(Path(folder))


def _forget_unused(folder: Path) -> None:
    for entry in folder.iterdir():
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - KEEP_SECONDS:
                shutil.rmtree(entry)
