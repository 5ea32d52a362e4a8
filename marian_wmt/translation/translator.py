"""Translate with all that a model folder holds: its network, wrapped in its layers."""

import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.labels import by_blank_lines, with_given_ids
from marian_wmt.engine.marian.process import Marian
from marian_wmt.model.engines import EngineName, EngineOptions
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import ModelFolder
from marian_wmt.model.layer import HypothesisLists, Layer, LayerContext, LineTranslator
from marian_wmt.model.network import Network
from marian_wmt.model.search import Call, LinesDone, Search, SourceLine

BUILT_IN_LAYERS = {
    "reranker": ("marian_wmt.rerank.layer", "RerankerLayer"),
    "documents": ("marian_wmt.document.layer", "DocumentLayer"),
    "blanks": ("marian_wmt.segment.blanks", "BlankLayer"),
    "inline": ("marian_wmt.segment.inline", "InlineLayer"),
    "sentences": ("marian_wmt.segment.sentences", "SentenceLayer"),
    "numbers": ("marian_wmt.numbers.layer", "NumbersLayer"),
}
"""The module and the class of each. A layer that a model lacks is not even imported."""
ENTRY_POINTS = "marian_wmt.layers"
"""The group of entry points under which other packages offer layers."""

ModelName = ModelFolder | str | os.PathLike[str]
LayerName = type[Layer] | str | os.PathLike[str]
"""A layer's class, the name of a built-in or installed layer, or a Python file that defines a layer."""


class Translator:
    """A model or an ensemble, ready to translate. An ensemble has the layers of its first model.

    `EngineOptions` describes `hardware`, `engine`, `marian` and `exact`. `pair` is for a model that names no
    languages. `split`, `udpipe` and `fix_numbers` overrule the model's folder. Without `rerank`, a reranked
    model's best member translates alone. `layers` are added to the model's own. Any other keyword, here or
    in a call, must be one that a layer declares. Every model takes `glossary`, with terms or a file of them,
    and `without`, with the names of default behaviours to switch off.
    """

    def __init__(
        self,
        models: ModelName | Sequence[ModelName],
        *,
        weights: Sequence[float] | None = None,
        hardware: Hardware | None = None,
        engine: EngineName = "auto",
        marian: Marian | None = None,
        exact: bool = False,
        pair: tuple[str, str] | None = None,
        split: bool | None = None,
        udpipe: str | os.PathLike[str] | None = None,
        fix_numbers: bool | None = None,
        rerank: bool = True,
        layers: Iterable[LayerName] = (),
        **options: Any,
    ) -> None:
        names = [models] if isinstance(models, ModelFolder | str | os.PathLike) else models
        ensemble = ModelEnsemble(
            [n if isinstance(n, ModelFolder) else ModelFolder.open(n) for n in names], weights
        )
        self.languages = ensemble.languages or pair
        switches = {
            "reranker": None if rerank and len(names) == 1 else False,
            **dict.fromkeys(("blanks", "inline", "sentences"), True),
            "numbers": fix_numbers,
        }
        classes = _layer_classes(ensemble.first, switches, layers)
        self._keywords = {keyword for layer in classes for keyword in layer.keywords}
        self._options = _splitting(ensemble.first, split, udpipe) | self._checked(options)
        engine_options = EngineOptions(hardware or Hardware.visible(), engine, marian, exact)
        network = Network(ensemble, engine_options)
        context = LayerContext(ensemble, self.languages, engine_options, self._options, network.score_pieces)
        self._outermost: LineTranslator = network
        self._layers: list[Layer] = []
        for layer in classes:
            self._outermost = layer(self._outermost, context)
            self._layers.append(self._outermost)
        self.engine = self._outermost.engine
        self.layer_files = [path for layer in self._layers for path in layer.files]
        self.uses_context = any(layer.uses_context for layer in self._layers)

    @property
    def tallies(self) -> dict[str, Any]:
        """What each layer has counted since the model was loaded, by the layer's name."""
        return {layer.name: tally for layer in self._layers if (tally := layer.tally()) is not None}

    def translate(
        self,
        lines: Iterable[str],
        search: Search | None = None,
        *,
        documents: Iterable[object] | None = None,
        **options: Any,
    ) -> list[str]:
        """Translate each string, keeping any line breaks within it.

        `documents` holds each line's id. Without it, a blank line ends a document.
        """
        return list(self.stream(lines, search, documents=documents, **options))

    def stream(
        self,
        lines: Iterable[str],
        search: Search | None = None,
        *,
        documents: Iterable[object] | None = None,
        progress: LinesDone | None = None,
        line_buffered: bool = False,
        **options: Any,
    ) -> Generator[str, None, None]:
        """Translate in flat memory. `line_buffered` answers each line before it reads the next, slowly."""
        call = Call(search or Search(), None, progress, line_buffered, self._options | self._checked(options))
        with closing(self._run(lines, documents, call)) as results:
            for hypotheses in results:
                yield hypotheses[0].text

    def n_best(
        self,
        lines: Iterable[str],
        n: int,
        search: Search | None = None,
        *,
        progress: LinesDone | None = None,
        line_buffered: bool = False,
        **options: Any,
    ) -> HypothesisLists:
        """Yield each line's `n` best translations, or `n` samples, best first. A blank line has one.

        Each sentence is translated without context, and no list is reranked.
        """
        call = Call(search or Search(), n, progress, line_buffered, self._options | self._checked(options))
        return self._run(lines, None, call)

    def _checked(self, options: dict[str, Any]) -> dict[str, Any]:
        if unknown := sorted(options.keys() - self._keywords):
            raise TypeError(f"Neither the translator nor its layers take the keyword '{unknown[0]}'.")
        return options

    def _run(self, lines: Iterable[str], documents: Iterable[object] | None, call: Call) -> HypothesisLists:
        """Pass the lines through the layers, and make sure that each has come back."""
        if isinstance(lines, str):
            raise TypeError("Give a list of strings, not one string.")
        if documents is None:
            rows: Iterator[tuple[str, object]] = by_blank_lines(lines)
        elif self.uses_context:
            rows = with_given_ids(lines, documents)
        else:
            rows = zip(lines, chain(documents, repeat(None)), strict=False)
        unanswered = 0

        def counted() -> Iterator[SourceLine]:
            nonlocal unanswered
            for row in rows:
                unanswered += 1
                yield SourceLine(*row)

        feed = counted()
        with closing(self._outermost.translate(feed, call)) as results:
            for hypotheses in results:
                unanswered -= 1
                yield hypotheses
        if unanswered or next(feed, None):
            names = ", ".join(layer.name for layer in self._layers)
            raise UserError(f"One of the layers {names} did not give one translation a line. Leave it out.")


def _splitting(
    model: ModelFolder, split: bool | None, udpipe: str | os.PathLike[str] | None
) -> dict[str, Any]:
    """Settle how lines are split: as the caller says, or else as a document-level model's folder does."""
    if "documents" in model.record.layers and not udpipe:
        from marian_wmt.document.layer import DocumentSettings

        stored = DocumentSettings.read(model)
        split, udpipe = stored.split if split is None else split, stored.udpipe and model.path / stored.udpipe
    return {"split": split, "udpipe": udpipe}


def _layer_classes(
    model: ModelFolder, switches: Mapping[str, bool | None], added: Iterable[LayerName]
) -> list[type[Layer]]:
    """Find the layers to apply, innermost first. A switch that is None leaves the choice to the model."""
    given = {layer.name: layer for layer in map(_given_layer, added)}
    classes = []
    for name in dict.fromkeys([*model.record.layers, *(name for name in switches if switches[name]), *given]):
        if switches.get(name) is not False:
            model.check_layer(name)
            classes.append(given.get(name) or _named_layer(name))
    return sorted(classes, key=lambda layer: layer.order)


def _named_layer(name: str) -> type[Layer]:
    """Look a name up. This is all that a model folder can ask for, so it cannot make us run its own code."""
    if name in BUILT_IN_LAYERS:
        module, class_name = BUILT_IN_LAYERS[name]
        return _checked_layer(getattr(import_module(module), class_name), module)
    from importlib.metadata import entry_points  # slow to import, and built-in layers do not need it

    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = ", ".join(sorted({*BUILT_IN_LAYERS, *installed.names}))
        raise UserError(
            f"The layer '{name}' is not installed. Install the package that has it, or name its Python file "
            f"with --layer. The installed layers are {known}."
        )
    try:
        return _checked_layer(installed[name].load(), installed[name].value)
    except (ImportError, AttributeError) as error:
        raise UserError(f"The layer '{name}' fails to load ({error}). Reinstall its package.") from error


def _given_layer(layer: LayerName) -> type[Layer]:
    """Load a layer that the caller has named. Only the caller can name a file."""
    if isinstance(layer, type):
        return _checked_layer(layer, layer.__name__)
    if not os.fspath(layer).endswith(".py"):
        return _named_layer(os.fspath(layer))
    spec = spec_from_file_location(f"marian_wmt_layer_{Path(layer).stem}", layer)
    if not (spec and spec.loader and Path(layer).is_file()):
        raise UserError(f"{layer}: file not found. Check the path of the layer.")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    found = [kind for kind in classes if issubclass(kind, Layer) and kind.__module__ == spec.name]
    if len(found) != 1:
        raise UserError(f"{layer} defines {len(found)} subclasses of `Layer`. Keep one in each file.")
    return _checked_layer(found[0], os.fspath(layer))


def _checked_layer(layer: object, origin: str) -> type[Layer]:
    if not (isinstance(layer, type) and issubclass(layer, Layer) and hasattr(layer, "name")):
        raise UserError(
            f"{origin} is not a layer. Derive a class from `marian_wmt.Layer`, and give it a `name`."
        )
    return layer
