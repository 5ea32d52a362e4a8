"""Choose among models and checkpoint averages by their BLEU on a dev set."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from marian_wmt.core.files import read_record, write_record
from marian_wmt.core.hardware import Hardware
from marian_wmt.model.folder import ModelFolder

WINDOWS_FILE = "windows.json"
FORMAT = 1


@dataclass(frozen=True)
class DevSet:
    """A dev set that scores models. Where origins are known, only source-original lines count."""

    sources: Sequence[str]
    references: Sequence[str]
    origins: Sequence[str] | None
    pair: tuple[str, str]

    @cached_property
    def _counted(self) -> Sequence[int]:
        from marian_wmt.scoring.comparison import by_origin

        return by_origin(self.origins or (), self.pair[0]).get("original") or range(len(self.sources))

    def _of(self, lines: Sequence[str]) -> list[str]:
        return [lines[number] for number in self._counted]

    def __str__(self) -> str:
        count = len(self._counted)
        return "dev" if count == len(self.sources) else f"the {count:,} original lines of dev"

    def bleu(self, translations: Sequence[str]) -> float:
        """Score a translation of the whole set."""
        return self._bleu(self._of(translations))

    def bleu_of(self, model: Path, hardware: Hardware) -> float:
        """Translate the set with a temporary model folder, and score the result."""
        return self._bleu(self._translated(ModelFolder.open(model), hardware))

    def sentence_scores(self, model: ModelFolder, hardware: Hardware) -> list[float]:
        """Translate the set with a temporary model, and give each line's chrF."""
        from marian_wmt.scoring.chrf import Chrf

        metric, translations = Chrf(), self._translated(model, hardware)
        rows = metric.statistics(translations, range(len(translations)), [self._of(self.references)])
        return list(metric.sentence_score(rows).tolist())

    def _translated(self, model: ModelFolder, hardware: Hardware) -> list[str]:
        from marian_wmt.model.engines import EngineOptions
        from marian_wmt.model.ensemble import ModelEnsemble
        from marian_wmt.model.layer import translate_texts
        from marian_wmt.model.network import Network

        network = Network(ModelEnsemble([replace(model, cached=False)]), EngineOptions(hardware))
        return translate_texts(network, self._of(self.sources))

    def _bleu(self, translations: Sequence[str]) -> float:
        from marian_wmt.scoring.bleu import Bleu

        return Bleu(self.pair[1]).corpus_score(translations, [self._of(self.references)])


@dataclass(frozen=True)
class CheckpointWindow:
    """A run of consecutive checkpoints, with the dev BLEU of their average."""

    updates: list[int]
    bleu: float


@dataclass(frozen=True)
class _ScoredWindows:
    """The content of `windows.json`."""

    windows: list[CheckpointWindow]


def best_window(windows: Sequence[CheckpointWindow], size: int) -> CheckpointWindow | None:
    """The window of `size` checkpoints with the highest BLEU. Of equals, it is the latest."""
    candidates = (window for window in reversed(windows) if len(window.updates) == size)
    return max(candidates, key=lambda window: window.bleu, default=None)


class WindowSearch:
    """Scores each window of the given `sizes` as its checkpoints appear.

    The scores are stored in `folder`, so that a resumed training does not compute them again.
    """

    def __init__(
        self, sizes: Collection[int], score: Callable[[Sequence[Path]], float], folder: Path
    ) -> None:
        self._sizes, self._score, self._path = sizes, score, folder / WINDOWS_FILE
        self.scored = read_record(self._path, FORMAT, _ScoredWindows).windows if self._path.exists() else []

    def advance(self, saves: dict[int, Path]) -> set[int]:
        """Score the windows that end in new checkpoints, and return the updates in each size's best window.

        `saves` must hold every new checkpoint, and a window's worth before them.
        """
        updates = list(saves)
        self.scored = [window for window in self.scored if window.updates[-1] <= max(updates, default=0)]
        for size in self._sizes:
            done = max((w.updates[-1] for w in self.scored if len(w.updates) == size), default=0)
            for end in range(size, len(updates) + 1):
                if (window := updates[end - size : end])[-1] > done:
                    self.scored.append(CheckpointWindow(window, self._score([saves[u] for u in window])))
                    write_record(self._path, FORMAT, _ScoredWindows(self.scored))
        best = filter(None, (best_window(self.scored, size) for size in self._sizes))
        return {update for window in best for update in window.updates}


@dataclass(frozen=True)
class TrainingFacts:
    """What a finished training records for later steps and the report."""

    direction: str
    updates: int
    pairs: int
    pairs_seen: int | None
    checkpoints: list[int]
    """The updates of the checkpoints that it kept."""
    curves: dict[str, list[tuple[int, float]]]
    windows: Sequence[CheckpointWindow] = ()
    blocks: Sequence[tuple[str, int, int]] = ()
    """Each block's kind of data, the update before it, and its last update."""
