"""Load a model into the engine that suits it, Marian or CTranslate2, to decode."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.ct2.conversion import unsupported_option
from marian_wmt.engine.ct2.decoder import CTranslate2Decoder
from marian_wmt.engine.decoding import Decoder
from marian_wmt.engine.marian.decoder import MarianDecoder
from marian_wmt.engine.marian.process import Marian
from marian_wmt.engine.weights import is_binary, is_pre_norm
from marian_wmt.model.ensemble import Ensemble

EngineName = Literal["auto", "ctranslate2", "marian"]


@dataclass(frozen=True)
class EngineOptions:
    """Where and how models run."""

    hardware: Hardware = field(default_factory=Hardware.visible)
    engine: EngineName = "auto"
    """Left to choose, we take Marian on GPUs, and CTranslate2 on the CPU for the models that it can run."""
    marian: Marian | None = None
    """A Marian to use in place of the installed one."""
    exact: bool = False
    """Keeps CTranslate2 from int8 quantisation and the shortlist, so that its scores are Marian's."""

    def __post_init__(self) -> None:
        if self.engine not in get_args(EngineName):
            raise UserError(
                f"There is no engine '{self.engine}'. {suggest(self.engine, get_args(EngineName))}"
            )


def load_decoder(ensemble: Ensemble, options: EngineOptions) -> Decoder:
    """Load an ensemble into an engine that decodes it correctly."""
    engine, hardware = options.engine, options.hardware
    pre_norm = next((path for path, shape in ensemble.architectures.items() if is_pre_norm(shape)), None)
    unconvertible = _beyond_ctranslate2(ensemble)
    if engine == "auto":
        engine = "marian" if unconvertible or (hardware.gpus and not pre_norm) else "ctranslate2"
    vocabularies = (ensemble.source.tokens, ensemble.target.tokens)
    if engine == "ctranslate2":
        if unconvertible:
            raise UserError(f"CTranslate2 cannot decode {unconvertible}. Use --engine marian.")
        outputs = range(len(ensemble.target.tokens)) if options.exact else ensemble.shortlist()
        return CTranslate2Decoder(
            ensemble.checkpoints[0],
            vocabularies,
            outputs,
            hardware.cores,
            not options.exact,
            ensemble.first.cached,
        )
    if pre_norm:
        way_out = f"CTranslate2 cannot decode {unconvertible}" if unconvertible else "Leave --engine out"
        raise UserError(f"{pre_norm} is a pre-norm model, which Marian decodes to garbage. {way_out}.")
    marian = options.marian or Marian.locate()
    return MarianDecoder(marian, ensemble.checkpoints, ensemble.weights, vocabularies, hardware)


def _beyond_ctranslate2(ensemble: Ensemble) -> str | None:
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
