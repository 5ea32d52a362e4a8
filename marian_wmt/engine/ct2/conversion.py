"""Convert a Marian Transformer to a CTranslate2 model that computes the same function."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.engine.decoding import END
from marian_wmt.engine.weights import SINUSOIDS, architecture, is_pre_norm, position_encodings, tensors

POSITIONS = 4096
"""The longest source or output that a converted model takes."""
_COMPACT_POSITIONS = 1024
"""CTranslate2 crops a source to this many pieces unless it is told otherwise."""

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
    compact: bool = False,
) -> None:
    """Write the converted `model` into `folder`, with only the target ids in `outputs`.

    CTranslate2's own converter is not enough: its positional encodings and its layer-norm epsilon are not
    Marian's, and it cannot read the settings in recent model files.

    A `compact` model has fewer positions, and stores embeddings that are tied to its output layer only once.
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
    positions = _COMPACT_POSITIONS if compact else POSITIONS
    weights["Wpos"] = position_encodings(options["dim-emb"], positions, options.get(SINUSOIDS))
    try:
        set_transformer_spec(spec, weights)
        if len(outputs) < len(vocabularies[1]):
            _keep_outputs(spec.decoder, list(outputs))
        if quantize:
            visit_spec(spec, partial(_quantize, tied=spec.decoder.projection.weight if compact else None))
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


def _quantize(layer: Any, name: str, matrix: Any, tied: Any) -> None:
    """Quantise each row of a weight matrix to int8, such that the sum of two neighbours fits int8 too.

    Before VNNI, x86 multiplies two neighbouring weights by unsigned bytes and adds the products in 16 bits.
    The usual scaling overflows there, which costs more quality than the coarser steps do. Embeddings are
    looked up and not multiplied, so they keep the finer steps, unless they are the matrix `tied`.
    """
    if not name.endswith("/weight"):
        return
    largest = abs(matrix).max(axis=1)
    if "embeddings" not in name or matrix is tied:
        largest = largest.clip(min=abs(matrix[:, :-1:2] + matrix[:, 1::2]).max(axis=1))
    layer.weight_scale = 127 / largest.clip(min=1e-20)
    layer.weight = (matrix * layer.weight_scale[:, None]).round().astype("int8")
