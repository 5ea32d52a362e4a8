"""Train a model with Marian."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.step import AddStep, Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine import checkpoints, training, training_log, training_options
from marian_wmt.engine.marian import Marian, Options, config_text
from marian_wmt.steps.artifacts import Model, Pair, Pairs, Pieces, Training, Vocabulary
from marian_wmt.steps.encode import Encode

_WORDS_PER_THREAD, _WORDS_PER_GPU = 125, 2000
"""A smaller share of a batch takes longer to merge than to compute."""


def _canonical(options: Options) -> Options:
    switches = {"yes": True, "on": True, "no": False, "off": False}
    return {name: switches.get(str(value).lower(), value) for name, value in sorted(options.items())}


MarianOptions = Annotated[Options, AfterValidator(_canonical)]


class Train(Step[Training]):
    """Train from scratch, or on from the weights of `init` with fresh counters."""

    resumes = True
    leftovers = ("model.npz*", "model.iter*.npz.*", "*$$")

    pair: Pair
    data: Pairs | Pieces
    dev: Pairs | Pieces = Field(default="dev", validate_default=True)
    vocab: Vocabulary = Field(default="vocab", validate_default=True)
    arch: MarianOptions
    marian: MarianOptions = {}  # noqa: RUF012
    direction: Literal["forward", "reverse"] = "forward"
    init: Model | None = None
    keep_checkpoints: Count = 16

    @property
    def options(self) -> Options:
        return training_options.DEFAULTS | self.arch | self.marian

    def output(self) -> Training:
        source, target = self.pair if self.direction == "forward" else reversed(self.pair)
        training_options.refuse_unsafe(self.options)
        self.data.require(source, target)
        self.dev.require(source, target)
        if not {source, target} <= set(self.vocab.languages):
            raise UserError(f"'{self.vocab.name}' was not learnt on both {source} and {target}.")
        if isinstance(self.data, Pairs) and (missing := set(self.data.tags) - set(self.vocab.tags)):
            raise UserError(
                f"'{self.vocab.name}' lacks the tag {missing.pop()}. Add it to that step's `tags`."
            )
        shape = training_options.shape(self.options)
        if self.init and (self.init.vocabulary.key, self.init.shape) != (self.vocab.key, shape):
            raise UserError(
                f"cannot start from '{self.init.name}', whose vocabulary or architecture differs. "
                "Give both the same, or set `init` to null."
            )
        return Training(
            source=source,
            target=target,
            vocabulary=self.vocab,
            shape=shape,
            max_length=self.options["max-length"],
            keep=self.keep_checkpoints,
        )

    def expand(self, add: AddStep) -> "Train":
        encoded = {
            name: add(name, Encode(data=corpus, vocab=self.vocab, max_length=self.options["max-length"]))
            for name, corpus in (("data", self.data), ("dev", self.dev))
            if isinstance(corpus, Pairs)
        }
        return self.model_copy(update=encoded)

    def resources(self) -> Resources:
        words = int(self.options.get("mini-batch-words", 1000))
        gpus = 64 if self.options.get("mini-batch-fit") else words // _WORDS_PER_GPU
        return Resources(cores=max(1, words // _WORDS_PER_THREAD), gpus=max(1, gpus), long=True)

    def check(self) -> None:
        training_options.have_marian_check(Marian.locate(), self.options)

    def preview(self, hardware: Hardware) -> str:
        return config_text(training_options.complete(self.options, self._files(0), hardware))

    def run(self, job: Job) -> Outcome:
        state = training.train(
            Marian.locate(),
            self.options,
            self._files(self.data.lines),
            job.folder,
            job.hardware,
            self.keep_checkpoints,
            lambda state: job.progress.update(_news(state), state.fraction),
        )
        write_lines(job.folder / self.output().inventory.name, sorted(self._target_pieces()))
        with (job.folder / training.LOG).open(encoding="utf-8", errors="replace") as log:
            curves = training_log.curves(log)
        facts: dict[str, Any] = {
            "direction": f"{self.output().source}-{self.output().target}",
            "updates": state.update,
            "pairs": self.data.lines,
            "pairs_seen": state.pairs_seen,
            "checkpoints": list(checkpoints.numbered(job.folder)),
            "curves": curves,
        }
        state = replace(state, dev={name: points[-1][1] for name, points in curves.items()})
        seen = f"; an epoch saw {state.pairs_seen:,} of {self.data.lines:,} pairs" if state.pairs_seen else ""
        return Outcome(f"{state.update:,} updates{_dev_score(state)}{seen}", facts)

    def _target_pieces(self) -> set[str]:
        from marian_wmt.translation.model import Model as ModelFolder

        assert isinstance(self.data, Pieces), "`expand` encodes the data"
        inherited = ModelFolder.open(self.init.path).target_pieces if self.init else None
        return {*read_lines(self.data.inventory(self.output().target)), *(inherited or ())}

    def _files(self, pairs: int) -> training_options.TrainingFiles:
        source, target = self.output().source, self.output().target
        return training_options.TrainingFiles(
            train=(self.data.file(source), self.data.file(target)),
            dev=(self.dev.file(source), self.dev.file(target)),
            vocabulary=self.vocab.path,
            pairs=pairs,
            start_from=self.init.path / training_options.MODEL if self.init else None,
        )


def _news(state: training.TrainingState) -> str:
    return f"update {state.update:,}, {state.words_per_second:,.0f} words/s{_dev_score(state)}"


def _dev_score(state: training.TrainingState) -> str:
    return f", dev BLEU {state.dev['bleu']:.1f}" if "bleu" in state.dev else ""
