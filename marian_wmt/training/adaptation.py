"""The choices of a fine-tuning: its learning rate, its length, and how far it moves from its parent."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from marian_wmt.engine import weights
from marian_wmt.engine.marian import checkpoints
from marian_wmt.engine.marian.process import Options
from marian_wmt.engine.marian.settings import TrainingSettings

_RATE = 0.001
"""The learning rate for two encoder layers of width 128."""
_SHRINKING = (1, 0.75, 0.5, 0.25, 0)
"""The fractions of the greatest child's share that are tried."""
_CROSS_ATTENTION_POWER = 4
"""Cross-attention gets the child's share to this power, since changing it forgets more than it gains."""
_LENGTHS = 5
"""How many lengths of training are tried."""


def fine_tuning_options(shape: Mapping[str, Any]) -> Options:
    """Give Marian's options for one pass over a fine-tuning's data. Larger models take smaller steps."""
    width, _, depth, _ = TrainingSettings(dict(shape)).dimensions
    return {
        "after": "1e",
        "learn-rate": float(f"{_RATE * (128 / max(width, 64)) ** 1.5 * math.sqrt(2 / max(depth, 2)):.2g}"),
        "lr-warmup": "3%",
        "lr-decay-inv-sqrt": ["30%"],
        "transformer-dropout": 0.1 if width > 128 else 0,
        "mini-batch-words": 400,
        "mini-batch": 300,
        "maxi-batch": 100,
        "disp-freq": "2%",
        "save-freq": "7%",
        "valid-freq": "17%",
        "valid-metrics": ["ce-mean-words", "chrf"],
        "early-stopping": 3,
        "early-stopping-on": "all",  # on little data, translations improve long after the cross-entropy
    }


class Blend(NamedTuple):
    """The mean of some checkpoints, interpolated with the parent's weights."""

    updates: tuple[int, ...]
    share: float
    """1 is the checkpoints alone, and 0 is the parent."""

    def __str__(self) -> str:
        first, last = self.updates[0], self.updates[-1]
        mean = f"mean of updates {first:,} to {last:,}" if first < last else f"update {last:,}"
        return mean if self.share == 1 else f"{self.share:.0%} {mean}, {1 - self.share:.0%} parent"

    def write(self, parent: Path, saves: Mapping[int, Path], path: Path) -> None:
        """Write the weights, given the parent's and the checkpoints. New pieces keep their trained rows."""
        checkpoints.average([saves[update] for update in self.updates], path)
        if self.share < 1:
            options, mean = weights.architecture(path), dict(weights.tensors(path))
            for name, tensor in weights.tensors(parent):
                shared = mean[name][tuple(map(slice, tensor.shape))]
                share = self.share**_CROSS_ATTENTION_POWER if "_context_" in name else self.share
                shared += (1 - share) * (tensor - shared)
            weights.save_weights(path, options, mean)


@dataclass(frozen=True)
class Trial:
    """A blend that was tried, with its mean sentence chrF on dev."""

    update: int
    share: float
    chrf: float


@dataclass(frozen=True)
class AdaptationFacts:
    """What a fine-tuning records for the report: its choice, the trials, and what the child lacks."""

    update: int
    share: float
    trials: Sequence[Trial]
    notes: Sequence[str]


def choose_blend(
    updates: Sequence[int], average: int, most_share: float, score: Callable[[Blend], Sequence[float]]
) -> tuple[Blend, list[Trial]]:
    """Choose the length of the training and then the child's share, by the `score` of each dev sentence.

    A small dev set is noisy. So the whole training and the greatest share stand, unless another choice is
    better by more than the standard error of the difference.
    """
    scores: dict[Blend, Sequence[float]] = {}

    def best(blends: list[Blend]) -> Blend:
        scores.update({blend: score(blend) for blend in dict.fromkeys(blends) if blend not in scores})
        usual = scores[blends[0]]
        return max(blends, key=lambda blend: _sure_gain(scores[blend], usual))

    ends = (math.ceil(len(updates) * part / _LENGTHS) for part in range(_LENGTHS, 0, -1))
    length = best([Blend(tuple(updates[:end][-average:]), most_share) for end in ends])
    chosen = best([length._replace(share=round(most_share * part, 3)) for part in _SHRINKING])
    trials = [Trial(blend.updates[-1], blend.share, sum(own) / len(own)) for blend, own in scores.items()]
    return chosen, trials


def _sure_gain(scores: Sequence[float], usual: Sequence[float]) -> float:
    """The mean gain over `usual`, less its standard error."""
    import numpy as np

    gains = np.subtract(scores, usual)
    return float(gains.mean() - gains.std() / math.sqrt(len(gains)))
