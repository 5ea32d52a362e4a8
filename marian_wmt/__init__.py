"""Build, decode and score translation systems on the Marian engine.

    import marian_wmt

    translator = marian_wmt.load("runs/cs-en-tbt")
    translator.translate(["Pes běží po louce."])
    translator.translate(["Pes běží po louce."], marian_wmt.Search(beam=8))

Importing the package loads nothing else. docs/translate.md describes the interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from marian_wmt.cleaning.files import clean
    from marian_wmt.core.errors import UserError
    from marian_wmt.core.hardware import Hardware
    from marian_wmt.mining.miner import mine
    from marian_wmt.model.exchange.export import export
    from marian_wmt.model.folder import add_layer
    from marian_wmt.model.layer import Layer
    from marian_wmt.model.search import Hypothesis, Sampling, Search
    from marian_wmt.numbers.streams import audit_numbers, fix_numbers
    from marian_wmt.rerank.combining import apply_reranker, tune_reranker
    from marian_wmt.translation.translator import ModelName, Translator

__all__ = [
    "Hardware",
    "Hypothesis",
    "Layer",
    "Sampling",
    "Search",
    "Translator",
    "UserError",
    "add_layer",
    "apply_reranker",
    "audit_numbers",
    "clean",
    "export",
    "fix_numbers",
    "load",
    "mine",
    "tune_reranker",
]

_HOMES = {
    "Hardware": "core.hardware",
    "Hypothesis": "model.search",
    "Layer": "model.layer",
    "add_layer": "model.folder",
    "Sampling": "model.search",
    "Search": "model.search",
    "Translator": "translation.translator",
    "UserError": "core.errors",
    "apply_reranker": "rerank.combining",
    "audit_numbers": "numbers.streams",
    "clean": "cleaning.files",
    "export": "model.exchange.export",
    "mine": "mining.miner",
    "fix_numbers": "numbers.streams",
    "tune_reranker": "rerank.combining",
}


def load(*models: "ModelName", **options: Any) -> "Translator":
    """Load a run folder, a model folder, or a Marian, OPUS-MT or MarianMT one; several are an ensemble.

    `options` are those of `Translator`, such as `engine`, `hardware`, `exact` and `rerank`.
    """
    from marian_wmt.translation.translator import Translator

    return Translator(models, **options)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
