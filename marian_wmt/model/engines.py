"""Load a model into the engine for it (the built-in one, CTranslate2 or Marian), to decode or score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.kernel_store import has_vnni
from marian_wmt.engine.builtin.decoder import BuiltinDecoder
from marian_wmt.engine.builtin.loading import LoadedModels, unsupported
from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.ct2.decoder import CTranslate2Decoder
from marian_wmt.engine.ct2.scorer import CTranslate2Scorer
from marian_wmt.engine.decoding import Decoder, Scorer
from marian_wmt.engine.marian.decoder import MarianDecoder, MarianScorer
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.weights import is_binary, is_pre_norm
from marian_wmt.model.ensemble import ModelEnsemble

EngineName = Literal["auto", "builtin", "ctranslate2", "marian"]
WIDE = 512
"""From this width on, nearly all of a Transformer's time goes to matrix products."""


@dataclass(frozen=True)
class EngineOptions:
    """Where and how models run."""

    hardware: Hardware = field(default_factory=Hardware.visible)
    engine: EngineName = "auto"
    """Left to choose, we take Marian on GPUs, and on the CPU the first of the three that fits."""
    marian: Marian | None = None
    """A Marian to use in place of the installed one."""
    exact: bool = False
    """Does without int8 quantisation, the shortlist and pruning, so that the scores are Marian's."""

    def __post_init__(self) -> None:
        if self.engine not in get_args(EngineName):
            raise UserError(
                f"There is no engine '{self.engine}'. {suggest(self.engine, get_args(EngineName))}"
            )


def load_decoder(ensemble: ModelEnsemble, options: EngineOptions) -> Decoder:
    """Load an ensemble into an engine that decodes it correctly."""
    obstacle = (
        None
        if options.engine in ("ctranslate2", "marian")
        else _beyond_builtin(ensemble, ensemble.checkpoints)
    )
    if options.engine == "builtin" and obstacle:
        raise UserError(f"The built-in engine cannot decode {obstacle}. Leave --engine out.")
    if _wants_builtin(options) and not obstacle and not _ctranslate2_is_faster(ensemble, options):
        return _builtin(ensemble, ensemble.checkpoints, ensemble.weights, options, not options.exact)
    return _other_decoder(ensemble, options)


def load_scorer(
    ensemble: ModelEnsemble, checkpoint: Path, options: EngineOptions, quantize: bool = False
) -> Scorer:
    """Load one checkpoint to score with, in float32 and with the whole vocabulary.

    With `quantize`, it takes the int8 weights and the shortlist of its search instead, if that has them.
    """
    hardware, vocabularies = options.hardware, ensemble.vocabularies
    quantize = quantize and not options.exact
    if _wants_builtin(options) and not _beyond_builtin(ensemble, [checkpoint]):
        return _builtin(ensemble, [checkpoint], [1.0], options, quantize)
    wants_marian = options.engine == "marian" or (options.engine == "auto" and hardware.gpus)
    if wants_marian or not ensemble.is_plain_transformer(checkpoint):
        return MarianScorer(options.marian or Marian.locate(), checkpoint, vocabularies, hardware)
    quantize = quantize and not _beyond_ctranslate2(ensemble)
    outputs = _output_ids(ensemble, quantize)
    return CTranslate2Scorer(
        checkpoint, vocabularies, outputs, hardware.cores, quantize, ensemble.right_to_left
    )


def _output_ids(ensemble: ModelEnsemble, quantize: bool) -> Sequence[int]:
    """List the target ids that get a score: the shortlist with int8 weights, and otherwise all."""
    return ensemble.shortlist() if quantize else range(len(ensemble.target.tokens))


def _wants_builtin(options: EngineOptions) -> bool:
    return options.engine == "builtin" or (options.engine == "auto" and not options.hardware.gpus)


def _ctranslate2_is_faster(ensemble: ModelEnsemble, options: EngineOptions) -> bool:
    """The built-in engine uses only AVX2. CTranslate2's products also use AVX-512 with VNNI, or AMX."""
    is_wide = all(shape["dim-emb"] >= WIDE for shape in ensemble.architectures.values())
    return options.engine == "auto" and is_wide and has_vnni() and not _beyond_ctranslate2(ensemble)


def _builtin(
    ensemble: ModelEnsemble,
    paths: Sequence[Path],
    weights: Sequence[float],
    options: EngineOptions,
    quantize: bool,
) -> BuiltinDecoder:
    vocabularies, outputs = ensemble.vocabularies, _output_ids(ensemble, quantize)
    models = LoadedModels(paths, weights, vocabularies, outputs, quantize, ensemble.first.cached)
    return BuiltinDecoder(models, options.hardware.cores, ensemble.right_to_left)


def _other_decoder(ensemble: ModelEnsemble, options: EngineOptions) -> Decoder:
    """Load an ensemble into CTranslate2 or Marian."""
    engine, hardware = options.engine, options.hardware
    pre_norm = next((path for path, shape in ensemble.architectures.items() if is_pre_norm(shape)), None)
    unconvertible = _beyond_ctranslate2(ensemble)
    if engine == "auto":
        engine = "marian" if unconvertible or (hardware.gpus and not pre_norm) else "ctranslate2"
    vocabularies = ensemble.vocabularies
    if engine == "ctranslate2":
        if unconvertible:
            raise UserError(f"CTranslate2 cannot decode {unconvertible}. Use --engine marian.")
        quantize = not options.exact
        return CTranslate2Decoder(
            ensemble.checkpoints[0],
            vocabularies,
            _output_ids(ensemble, quantize),
            hardware.cores,
            quantize,
            ensemble.first.cached,
        )
    if pre_norm:
        way_out = f"CTranslate2 cannot decode {unconvertible}" if unconvertible else "Leave --engine out"
        raise UserError(f"{pre_norm} is a pre-norm model, which Marian decodes to garbage. {way_out}.")
    marian = options.marian or Marian.locate()
    return MarianDecoder(marian, ensemble.checkpoints, ensemble.weights, vocabularies, hardware)


def _beyond_builtin(ensemble: ModelEnsemble, checkpoints: Sequence[Path]) -> str | None:
    """Name what keeps the built-in engine from running some checkpoints, if anything does."""
    obstacles = (
        "a .bin model" if is_binary(p) else unsupported(ensemble.architectures[p]) for p in checkpoints
    )
    return next(filter(None, obstacles), None)


def _beyond_ctranslate2(ensemble: ModelEnsemble) -> str | None:
    """Name what keeps CTranslate2 from decoding `ensemble`, if anything does."""
    checkpoint, *others = ensemble.checkpoints
    if others:
        return "an ensemble"
    if is_binary(checkpoint):
        return "a .bin model"
    if ensemble.first.word_penalty:
        return "a model with a word-penalty"
    option = unsupported_option(ensemble.architectures[checkpoint])
    return option and f"a model with {option}"
