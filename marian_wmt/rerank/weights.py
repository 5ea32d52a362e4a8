"""A reranker's weights and their file, with the systems and the resources that they were tuned for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, read_record, write_record
from marian_wmt.model.folder import ModelFolder
from marian_wmt.rerank.groups import COMET, POSTERIOR
from marian_wmt.scoring.tokens import tokenizer_of_0_3

if TYPE_CHECKING:
    from marian_wmt.scoring.comet_files import CometFiles

FORMAT = 3
SHARED_INPUTS = 9
"""How many coefficients of the n-gram posteriors come before those of the systems' votes."""
_SIZES = {"bleu": (4, 10), "chrf": (6, 18)}
"""How many orders and statistics each metric has."""


@dataclass(frozen=True)
class MemberSystem:
    """One of the systems whose translations a reranker chooses from."""

    name: str
    scores: tuple[str, ...] | None = None
    """The names of the scores in its n-best lists, or None if it gives plain text."""

    @property
    def kind(self) -> str:
        """What its output is, in words for a message."""
        if self.scores is None:
            return "plain text"
        return f"an n-best list with the scores {', '.join(self.scores)}"


@dataclass(frozen=True)
class FeatureResource:
    """A model of any kind or a lexicon that features come from, with the hash of its content."""

    path: str
    digest: str

    @classmethod
    def of(cls, name: str, path: Path) -> "FeatureResource":
        """Hash what the features called `name` come from. A COMET model is kept as its file of weights."""
        if name == COMET:
            found = find_comet(path)
            return cls(str(found.weights), found.fingerprint())
        files = ModelFolder.open(path).checkpoints if is_model_feature(name) else [path]
        return cls(str(path), " ".join(map(digest, files)))


@dataclass(frozen=True)
class NgramPosteriors:
    """What tuning has learnt of which n-grams the references have. `posteriors` computes with it."""

    metric: str
    """BLEU's n-grams are of words, and chrF's of characters."""
    coefficients: tuple[tuple[float, ...], ...]
    """Those of a logistic regression for each order."""
    preferences: tuple[Mapping[str, float], ...]
    """For each order, what certain n-grams add to their log-odds. Spaces separate their tokens."""
    shrinkage: tuple[float, ...]
    """For each system, the share of a posterior that is simply its vote. Only the best system has one."""
    slopes: tuple[float, ...] = ()
    """What each of the metric's statistics adds to a candidate's gain."""

    def fits(self, systems: int) -> bool:
        """Tell whether all parts have the sizes that the metric and this many systems call for."""
        order, width = _SIZES.get(self.metric, (-1, -1))
        numbers = (
            self.slopes,
            self.shrinkage,
            *self.coefficients,
            *(own.values() for own in self.preferences),
        )
        return (
            [len(row) for row in self.coefficients] == [SHARED_INPUTS + systems] * order
            and (len(self.preferences), len(self.shrinkage), len(self.slopes)) == (order, systems, width)
            and all(len(text.split()) == n for n, own in enumerate(self.preferences, 1) for text in own)
            and math.isfinite(sum(map(sum, numbers)))
        )


def is_model_feature(name: str) -> bool:
    """Tell whether a resource is a translation model, by its name: `models:NAME` or `reverse:NAME`."""
    return name.startswith(("models:", "reverse:"))


def find_comet(model: str | Path) -> "CometFiles":
    """Give the files of a COMET model, which may mean a download."""
    from marian_wmt.scoring import comet_files  # it loads pydantic, which other rerankers start without

    return comet_files.find(model)


def feature_tokenizers(pair: tuple[str, str], tokenizer_of: Callable[[str], str]) -> tuple[str, str]:
    """Name the tokenisers that features count words with. A Korean source does without the `ko` extra."""
    source, target = map(tokenizer_of, pair)
    return "13a" if source == "ko-mecab" else source, target


@dataclass(frozen=True)
class RerankerWeights:
    """The result of tuning: a weight for each feature, and when to overrule the best single system."""

    pair: tuple[str, str]
    systems: tuple[MemberSystem, ...]
    baseline: str
    """The name of the system that was best on the dev set."""
    margin: Annotated[float, Meta(ge=0)] | None
    """A candidate replaces the baseline's choice if it scores this much higher. With None, none ever does."""
    weights: Mapping[str, float]
    """By feature, in the feature's own units."""
    tuning: Mapping[str, Any]
    """What was measured. Applying does not read it."""
    aids: Mapping[str, FeatureResource] = field(default_factory=dict)
    """The features' resources, under the names `lm`, `lex`, `comet`, `models:NAME` and `reverse:NAME`."""
    tokenizers: tuple[str, str] | None = None
    """What the features count the source's and the target's words with."""
    n_best: Annotated[int, Meta(ge=1)] | None = None
    """The length of each member's list, where a model folder makes the lists itself."""
    posteriors: NgramPosteriors | None = None
    pruned: bool = False
    """Whether those lists were pruned in tuning. The weights then know nothing of candidates far behind."""

    def __post_init__(self) -> None:
        if self.baseline not in (system.name for system in self.systems):
            raise ValueError("the baseline is none of the systems")
        if not math.isfinite(sum(self.weights.values()) + (self.margin or 0)):
            raise ValueError("a weight or the margin is not a finite number")
        if POSTERIOR in self.groups and not (self.posteriors and self.posteriors.fits(len(self.systems))):
            raise ValueError("the n-gram posteriors are missing or incomplete")

    @property
    def groups(self) -> list[str]:
        """The groups of features that have weights."""
        return list(dict.fromkeys(name.partition(":")[0] for name in self.weights))

    @property
    def files(self) -> list[Path]:
        """The files of its resources, which no output may overwrite."""
        paths = {name: Path(aid.path) for name, aid in self.aids.items() if Path(aid.path).exists()}
        models = [ModelFolder.open(path) for name, path in paths.items() if is_model_feature(name)]
        comet = [find_comet(paths[COMET]).vocabulary] if COMET in paths else []
        return [
            *filter(Path.is_file, paths.values()),
            *comet,
            *(file for model in models for file in model.files),
        ]

    def check_resources(self) -> None:
        """Refuse a resource that is not the one that the weights were tuned with."""
        for name, aid in self.aids.items():
            if not Path(aid.path).exists() or FeatureResource.of(name, Path(aid.path)).digest != aid.digest:
                raise UserError(
                    f"{aid.path} is missing, or is no longer what the feature '{name}' was tuned with. "
                    "Restore it, correct its path in the weights' file, or tune again."
                )

    def save(self, path: str | PathLike[str]) -> None:
        """Write the weights as JSON. Resources inside the file's folder get relative paths."""
        folder, aids = Path(path).resolve().parent, {}
        for name, aid in self.aids.items():
            given = Path(aid.path)  # Marian knows a COMET model by the name of its link, not of its target
            place = given.parent.resolve() / given.name if name == COMET else given.resolve()
            written = place.relative_to(folder) if place.is_relative_to(folder) else place
            aids[name] = replace(aid, path=str(written))
        write_record(Path(path), FORMAT, replace(self, aids=aids))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "RerankerWeights":
        """Read and validate what `save` wrote. Format 1 names no tokenisers, and gets those of its time."""
        way_out = "It is not a reranker's weights as `rerank tune` writes them."
        stored, folder = read_record(Path(path), FORMAT, cls, way_out), Path(path).resolve().parent
        aids = {name: replace(aid, path=str(folder / aid.path)) for name, aid in stored.aids.items()}
        tokenizers = stored.tokenizers or feature_tokenizers(stored.pair, tokenizer_of_0_3)
        return replace(stored, aids=aids, tokenizers=tokenizers)
