"""Tune a reranker on systems' outputs, and apply it. Models are loaded only where features need them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest
from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.given_text import GivenText, given_lines
from marian_wmt.corpus.labels import read_origins
from marian_wmt.corpus.languages import language_of, parse_pair
from marian_wmt.corpus.text import aligned
from marian_wmt.rerank import tuning
from marian_wmt.rerank.choosing import Chooser
from marian_wmt.rerank.features import Aids, Features, Score
from marian_wmt.rerank.inputs import Outputs, open_outputs
from marian_wmt.rerank.outputs import segments_of
from marian_wmt.rerank.pool import POOL_HYPOTHESES, SCORED_HYPOTHESES, pools
from marian_wmt.rerank.systems import check_systems, names_of
from marian_wmt.rerank.weights import Aid, Weights

if TYPE_CHECKING:
    from marian_wmt.engine.marian import Marian
    from marian_wmt.translation.ensemble import Engine
    from marian_wmt.translation.model import Model

Place = str | os.PathLike[str]


def tune_reranker(
    outputs: Outputs,
    source: GivenText,
    references: Sequence[GivenText],
    pair: str | tuple[str, str],
    *,
    features: Iterable[str] | None = None,
    models: Sequence[Place] = (),
    reverse_models: Sequence[Place] = (),
    lm: Place | None = None,
    lexicon: Place | None = None,
    origins: GivenText | None = None,
    tune_on: str | None = None,
    ablate: bool = False,
    seed: int = 1,
) -> Weights:
    """Each text is a path or a list of lines. `outputs` has one for each system, in a list or by name."""
    languages = parse_pair(pair) if isinstance(pair, str) else pair
    if isinstance(references, str | os.PathLike) or not references:
        raise UserError("Give the references as a list, with a path or a list of lines for each translator.")
    sides = [given_lines(source, "the source"), *(given_lines(text, "a reference") for text in references)]
    sides += [] if origins is None else [_origins(origins, languages)]
    rows = list(aligned([lines for _, lines in sides], [name for name, _ in sides]))
    systems, opened = open_outputs(outputs)
    places = {"lm": lm, "lex": lexicon} | _by_name("models", models) | _by_name("reverse", reverse_models)
    aids = {name: describe_aid(name, Path(place)) for name, place in places.items() if place}
    chosen = Features(languages, systems, _loaded(aids, languages), features)
    aids = {name: aid for name, aid in aids.items() if name.partition(":")[0] in chosen.groups}
    weights = tuning.tune(
        pools(segments_of((row[0] for row in rows), sides[0][0], opened), _pool_size(aids)),
        chosen,
        [row[1 : len(references) + 1] for row in rows],
        None if origins is None else [row[-1] for row in rows],
        tune_on,
        ablate,
        seed,
    )
    return replace(weights, aids=aids)


def apply_reranker(outputs: Outputs, source: GivenText, weights: Weights | Place) -> Iterator[str]:
    """Yield a translation for each line of `source`, in flat memory."""
    tuned = weights if isinstance(weights, Weights) else Weights.load(weights)
    systems, opened = open_outputs(outputs)
    if tuned.n_best:  # a recipe's weights use no scores from the lists
        systems = [replace(system, scores=system.scores and ()) for system in systems]
    check_systems(systems, [output.label for output in opened], tuned.systems)
    name, lines = given_lines(source, "the source")
    return Chooser(tuned, lambda: open_aids(tuned))(
        pools(segments_of(lines, name, opened), _pool_size(tuned.aids))
    )


def describe_aid(name: str, path: Path) -> Aid:
    """Hash what the features called `name` come from."""
    files = _model(path).checkpoints if _is_model(name) else [path]
    return Aid(path, " ".join(map(digest, files)))


def open_aids(
    weights: Weights,
    hardware: Hardware | None = None,
    engine: "Engine" = "auto",
    marian: "Marian | None" = None,
) -> Aids:
    """Load what `weights` were tuned with, refusing anything else in its place."""
    for name, aid in weights.aids.items():
        if not aid.path.exists() or describe_aid(name, aid.path) != aid:
            raise UserError(
                f"{aid.path} is missing, or is no longer what the feature '{name}' was tuned with. "
                "Restore it, correct its path in the weights' file, or tune again."
            )
    return _loaded(weights.aids, weights.pair, hardware, engine, marian)


def _loaded(
    aids: Mapping[str, Aid],
    pair: tuple[str, str],
    hardware: Hardware | None = None,
    engine: "Engine" = "auto",
    marian: "Marian | None" = None,
) -> Aids:
    def load(name: str, path: Path) -> Score:
        from marian_wmt.translation.scorer import Scorer

        model, wanted = _model(path), pair[::-1] if name.startswith("reverse:") else pair
        if model.languages and [*map(language_of, model.languages)] != [*map(language_of, wanted)]:
            raise UserError(
                f"{path} translates {'-'.join(model.languages)}, not {'-'.join(wanted)}. Give models for "
                f"{'-'.join(pair)} with --model, and those for the other direction with --reverse-model."
            )
        return Scorer(model, hardware, engine, marian)

    return Aids.of(aids, {name: load(name, aid.path) for name, aid in aids.items() if _is_model(name)})


def _pool_size(aids: Mapping[str, Aid]) -> int:
    return SCORED_HYPOTHESES if any(map(_is_model, aids)) else POOL_HYPOTHESES


def _is_model(aid: str) -> bool:
    return aid.startswith(("models:", "reverse:"))


def _model(path: Path) -> "Model":
    from marian_wmt.translation.model import Model

    return Model.open(path)


def _by_name(group: str, places: Sequence[Place]) -> dict[str, Place]:
    names = names_of([Path(place) for place in places]) if len(places) > 1 else ["model"]
    return {f"{group}:{name}": place for name, place in zip(names, places, strict=False)}


def _origins(origins: GivenText, pair: tuple[str, str]) -> tuple[str, Iterator[str]]:
    if isinstance(origins, str | os.PathLike):
        return str(origins), read_origins(Path(origins), pair)
    return given_lines(origins, "the origins")
