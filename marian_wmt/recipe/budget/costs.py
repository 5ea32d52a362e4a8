"""Estimate how long a plan takes, from the amount of text and the models' multiply-adds.

The constants are CPU seconds on the reference machine, which docs/running.md names.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from marian_wmt.core.hardware import Hardware
from marian_wmt.core.plan import Node, Plan
from marian_wmt.core.step import Artifact, Step
from marian_wmt.engine.marian.settings import TrainingSettings, limits
from marian_wmt.preprocessing.subwords import suitable_size
from marian_wmt.recipe.budget import rates, sizes
from marian_wmt.recipe.budget.machine import Machine
from marian_wmt.recipe.budget.rates import MultiplyAdds, speed_up
from marian_wmt.recipe.budget.text import text_profile
from marian_wmt.runners.local import WORTH_A_RESTART_SECONDS, Scheduler
from marian_wmt.steps.artifacts import Corpus, ImportedSystem, System, Vocabulary
from marian_wmt.steps.artifacts.models import TrainedNetwork
from marian_wmt.steps.decoding.rerank import RerankedSystem
from marian_wmt.steps.training.checkpoint import NORMALIZATIONS
from marian_wmt.steps.training.subwords import Subwords
from marian_wmt.steps.training.train import Train

START_SECONDS = 4.5
"""Starting the command, measuring the machine and publishing the results."""
_TEXT_WORK = {
    "clean": (0.4, 0.15),
    "clean_shard": (0.4, 0.15),
    "encode": (0.1, 0.27),
    "align": (0.4, 0.6),
    "bivec": (1.0, 3.0),
    "mine_search": (1.0, 4.0),
    "language_model": (0.5, 0.6),
    "sequences": (0.2, 0.3),
    "repair": (0.2, 0.2),
    "extend_vocabulary": (2.0, 1.5),
    "rerank": (3.0, 0),
    "report": (0.8, 0),
}
"""By kind of step: the seconds to start, and those for each megabyte of text. Other kinds only copy text."""
_COPYING = (0.05, 0.02)
_AUGMENTING, _PRIMING = 0.4, 1.0
"""Seconds for each megabyte that is learnt from."""
_SUBWORDS, _DISTINCT_WORDS = 0.15, 8
"""A vocabulary's seconds for each megabyte of text, and of the distinct words in it."""
_ALIGNED_PAIRS, _PRIMING_PAIRS = 100_000, 200_000

_GPU_START = 8.0
_READING, _BUILTIN_SAVING, _MARIAN_SAVING = 6e-9, 2e-8, 6e-8
"""Seconds for each weight of a checkpoint."""
_MARIAN_VALIDATING = 1.4
"""How many times longer Marian takes to score and translate a piece of the dev set than to learn from one."""
_LINE_OVERHEAD = 1e-4
_RERANKED, _IN_WINDOWS = 5, 3
"""How many times longer a model translates with a reranker, and with documents' overlapping windows."""


@dataclass(frozen=True)
class Timing:
    """The seconds of a whole run on the clock, and those of each step by its key."""

    total: float
    steps: dict[str, float]


class Costs:
    """The estimated times of a plan's steps on one machine."""

    def __init__(self, plan: Plan, machine: Machine) -> None:
        self._plan, self._machine, self._text = plan, machine, text_profile(plan)
        self._per_line = self._text.pieces_per_line

    def timing(self, job_share: Callable[[Node], Hardware]) -> Timing:
        """Play the run through from its start. On Slurm, `job_share` says what each job gets."""
        if not self._machine.on_slurm:
            return self._shared_machine()
        steps = {key: self.seconds(node.step, job_share(node)) for key, node in self._plan.nodes.items()}
        ends: dict[str, float] = {}
        for key, node in self._plan.nodes.items():
            ends[key] = steps[key] + START_SECONDS + max((ends[need] for need in node.needs), default=0)
        return Timing(max(ends.values()), steps)

    def _shared_machine(self) -> Timing:
        """Let the runner's own scheduler deal out the devices, and move a training to idle ones."""
        nodes = self._plan.nodes
        scheduler = Scheduler(nodes.values(), self._machine.hardware)
        clock = (START_SECONDS + self._machine.compiling) / self._machine.core_speed
        spent = dict.fromkeys(nodes, 0.0)
        whole: dict[str, float] = {}
        undone = dict.fromkeys(nodes, 1.0)
        while scheduler.is_active():
            whole |= {key: self.seconds(nodes[key].step, share) for key, share in scheduler.start().items()}
            left = {key: whole[key] * undone[key] for key in scheduler.running}
            if growing := [key for key in scheduler.could_grow() if left[key] > WORTH_A_RESTART_SECONDS]:
                scheduler.requeue(max(growing, key=left.__getitem__))
                continue
            passed = min(left.values())
            clock += passed
            for key in left:
                spent[key] += passed
                undone[key] -= passed / whole[key]
                if left[key] == passed:
                    scheduler.finish(key)
        return Timing(clock, spent)

    def seconds(self, step: Step[Any], share: Hardware) -> float:
        """Estimate one step's time on its share of the machine."""
        if isinstance(step, Train):
            return self._training(step, share)
        start, per_megabyte = _TEXT_WORK.get(step.kind, _COPYING)
        text = per_megabyte * self._megabytes(step) + self._learning(step)
        on_cores = (start + text / speed_up(share.cores, 0.5)) / self._machine.core_speed
        return on_cores + self._decoding(step, share)

    def _megabytes(self, step: Step[Any]) -> float:
        """The text that a step reads, or else that which it writes."""
        read = [source for source in step.inputs() if isinstance(source, Corpus)]
        if step.kind == "clean_shard":
            shards = dict(step)["data"]
            return self._size(shards.whole) / int(shards.count)
        if getattr(step, "judged", None):
            return sum(map(self._size, read)) / 4
        if not read and isinstance(output := step.output(), Corpus):
            read = [output]
        return sum(map(self._size, read))

    def _size(self, corpus: Corpus, most_lines: float = math.inf) -> float:
        return min(corpus.expected_lines, most_lines) * len(corpus.languages) * self._text.line_bytes / 1e6

    def _learning(self, step: Step[Any]) -> float:
        """The seconds of work on a sample of the text."""
        if isinstance(step, Subwords):
            size = sum(self._size(corpus, step.sample) for corpus in step.data)
            distinct = self._text.distinct_megabytes(1e6 * size / self._text.line_bytes)
            return _SUBWORDS * size + _DISTINCT_WORDS * distinct
        if step.kind == "encode" and (given := dict(step))["augment"]:
            return _AUGMENTING * self._size(given["data"], _ALIGNED_PAIRS)
        return 0

    def _decoding(self, step: Step[Any], share: Hardware) -> float:
        """The seconds that a step spends on translating or scoring."""
        given = dict(step)
        match step.kind:
            case "translate":
                lines, model = step.output().expected_lines, given["model"]
                work = self._work(model, 1 if given["sampling"] else given["beam"])
            case "teach":
                lines, model = step.output().expected_lines, given["model"]
                bare = model.network if isinstance(model, ImportedSystem) else model
                reranks = given["rerank"] and "reranker" in getattr(model, "layers", ())
                work = self._work(model) if reranks else self._work(bare, given["n_best"])
            case "robustness":
                lines = 6 * min(given["lines"], given["data"].expected_lines)
                work = self._work(given["model"])
            case "n_best":
                lines, work = given["data"].expected_lines, self._work(given["model"], given["n"] + 4)
            case "rescore":
                listers = [dict(self._maker(lists)) for lists in given["lists"]]
                lines = listers[0]["data"].expected_lines / given["shards"]
                work = self._work(given["model"], sum(lister["n"] for lister in listers))
            case "apply_reranker":
                lines, work = given["data"].expected_lines, self._work(given["model"]) / 4
            case "replay" if not given["old_data"]:
                lines = step.output().expected_lines * given["ratio"] / (1 + given["ratio"])
                work = self._work(given["model"], 1)
            case "interpolate":
                return 10 * self._translating(given["dev"].expected_lines, self._work(given["of"], 1), share)
            case "checkpoint":
                return self._averaging(given, share)
            case _:
                return 0
        return self._translating(lines, work, share)

    def _averaging(self, given: dict[str, Any], share: Hardware) -> float:
        training, average = given["of"], given["average"]
        searches = given["point"] == "best" and average not in training.windows
        windows = training.keep - average + 1 if searches else 0
        reading = average * training.parameters * _READING / self._machine.core_speed
        dev = self._translating(training.dev.expected_lines, self._work(training, 1), share) if windows else 0
        if given["normalize"] == "auto":
            search = self._translating(
                training.dev.expected_lines, self._work(training, given["beam"]), share
            )
            return float(reading + windows * (reading + dev) + len(NORMALIZATIONS) * (reading + search))
        return float(reading + windows * (reading + dev))

    def _translating(self, lines: float, work: float, share: Hardware) -> float:
        """The seconds to translate `lines` at `work` multiply-adds for each piece."""
        start = _GPU_START if share.gpus else (0.3 + lines * _LINE_OVERHEAD) / self._machine.core_speed
        return start + lines * self._per_line * rates.decoding_seconds(work, self._machine, share)

    def _work(self, system: System | TrainedNetwork, beam: int | None = None) -> float:
        """The multiply-adds for each piece that a system translates, with `beam` or else with its own."""
        maker = self._maker(system)
        if isinstance(system, TrainedNetwork):
            encoder, decoder = MultiplyAdds.of(
                TrainingSettings(system.shape), self._target_pieces(system.vocabulary)
            )
            return encoder + (beam or getattr(maker, "beam", 4)) * decoder
        if isinstance(system, ImportedSystem):
            layers = (_RERANKED if "reranker" in system.layers else 1) * system.lent.checkpoints
            return layers * self._work(system.network, beam)
        if isinstance(system, RerankedSystem):
            models = [*system.members.values(), *system.scorers.values()]
            return sum(self._work(model, system.n_best // 2 + 1) for model in models)
        inner = [self._work(source, beam) for source in maker.inputs() if isinstance(source, System)]
        if maker.kind == "ensemble":
            return sum(inner)
        return max(inner, default=0) * (_IN_WINDOWS if maker.kind == "document" else 1)

    def _maker(self, artifact: Artifact) -> Step[Any]:
        return self._plan.nodes[artifact.key].step

    def _target_pieces(self, vocabulary: Vocabulary) -> int:
        """The size of the output layer. An automatic one follows the text's bytes, which are known here."""
        maker = self._maker(vocabulary)
        if not (isinstance(maker, Subwords) and maker.size == "auto"):
            return vocabulary.expected_pieces
        text = 1e6 * sum(self._size(corpus, maker.sample) for corpus in maker.data)
        return suitable_size(round(text / (1 if vocabulary.shared else 2)), maker.max_size, maker.scale)

    def _training(self, step: Train, share: Hardware) -> float:
        settings, speed = step.training, self._machine.core_speed
        words = sizes.words_seen(settings, step.data.expected_lines, self._per_line)
        batch = sizes.words_per_update(settings, self._per_line)
        pieces, dev_lines = self._target_pieces(step.vocab), step.dev.expected_lines
        decoding_dev = self._translating(dev_lines, sum(MultiplyAdds.of(settings, pieces)), share)
        saves, validations = (_times(settings, name, words, batch) for name in ("save-freq", "valid-freq"))
        if settings.is_builtin(share):
            learning = rates.builtin_seconds(settings, words, batch, self._machine, share)
            validating, per_weight = validations * 2 * decoding_dev, _BUILTIN_SAVING
        else:
            per_word = rates.marian_seconds(settings, pieces, batch, self._machine, share)
            learning, per_weight = words * per_word, _MARIAN_SAVING
            validating = (validations + 0.5) * _MARIAN_VALIDATING * dev_lines * self._per_line * per_word
        saving = settings.parameters(pieces) * per_weight / speed + len(step.windows) * decoding_dev
        priming = _PRIMING * self._size(step.data, _PRIMING_PAIRS) if settings.prime and not step.init else 0
        start = (1 + priming) / speed + (_GPU_START if share.gpus else 0)
        return start + learning + saves * saving + validating


def _times(settings: TrainingSettings, interval: str, words: float, batch: float) -> float:
    """Count how often a training saves or validates, by the option that gives the `interval`."""
    written = str(settings.options.get(interval, "10000u"))
    if written.endswith("%"):
        return 0.5 + min(100 / max(float(written[:-1]), 1e-6), words / batch)
    every = limits(written)
    return 1 + words / (every.get("t") or every.get("u", math.inf) * batch)
