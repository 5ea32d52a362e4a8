"""Train a model, after a helper step has encoded its data."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.step import AddStep, Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.rows import read_rows, read_text_rows, sample
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine.marian import checkpoints, training_log
from marian_wmt.engine.marian.architecture import differing_option
from marian_wmt.engine.marian.config import BlockOrder, TrainingData, schedule, training_config
from marian_wmt.engine.marian.process import Marian, Options, config_text
from marian_wmt.engine.marian.settings import CorpusSize, TrainingSettings, check_with_marian
from marian_wmt.engine.marian.training import LOG, Tensors, TrainingState, train
from marian_wmt.engine.trainer.support import most_threads, unsupported
from marian_wmt.model.folder import ModelFolder
from marian_wmt.steps.artifacts import Bitext, Language, Model, Pair, Pairs, Pieces, Training, Vocabulary
from marian_wmt.training import blocks
from marian_wmt.training.aligned_words import ALIGNED_PAIRS
from marian_wmt.training.augmentation import Augmentation, AugmentationSetting, Augmenter
from marian_wmt.training.lending import written_pieces
from marian_wmt.training.selection import WINDOWS_FILE, TrainingFacts, WindowSearch

USUAL_AVERAGE = 8
_WORDS_PER_THREAD, _WORDS_PER_GPU = 25, 1000
"""A device's least share of a batch: for a thread, a sentence. Less takes longer to merge than to compute."""
_MOST_DEVICES = 64


def _canonical(options: Options) -> Options:
    switches = {"yes": True, "on": True, "no": False, "off": False}
    return {name: switches.get(str(value).lower(), value) for name, value in sorted(options.items())}


MarianOptions = Annotated[Options, AfterValidator(_canonical)]


class Encode(Step[Pieces]):
    """Augments parallel text, splits it into subwords, adds its tags and shuffles each kind of data."""

    data: Pairs
    vocab: Vocabulary
    max_length: Count
    prompt: dict[str, str] = {}  # noqa: RUF012
    """By language, a tag for every line, as a dev set or an imported model needs it."""
    augment: Augmentation | None = None
    source: Language | None = None
    """The language that `augment` treats as the source."""

    def output(self) -> Pieces:
        data = self.data
        return Pieces(
            languages=data.languages,
            expected_lines=data.expected_lines,
            prompt=data.prompt or self.prompt,
            blocks=data.blocks,
        )

    def resources(self) -> Resources:
        return Resources(cores=8)

    def run(self, job: Job) -> Outcome:
        from marian_wmt.preprocessing.chain import Side
        from marian_wmt.training.encoding import PairEncoder

        data, output = self.data, replace(self.output(), folder=job.folder)
        sizes = data.part_lines if data.blocks else {"all": data.lines}
        languages = data.languages[::-1] if self.source == data.languages[1] else data.languages
        columns = [*languages, *(["tags"] if data.tagged else [])]
        sides = {language: Side.learnt(self.vocab.path, language) for language in languages}
        encoder = PairEncoder(sides, self.max_length, data.tagged, self.prompt, self._augmenter(languages))
        rows = job.progress.track(read_text_rows(list(map(data.file, columns))), data.lines)
        facts = encoder.write(rows, sizes, list(map(output.file, languages)), job.hardware.cores)
        for language, pieces in encoder.pieces.items():
            write_lines(output.inventory(language), sorted(pieces))
        losses = f"{facts.too_long:,} over max-length {self.max_length}, {facts.empty:,} empty"
        if unusable := [kind for kind, counts in facts.parts.items() if not counts.get("lines")]:
            pair = f"{unusable[0]} pair" if data.blocks else "pair"
            raise UserError(f"no {pair} of '{data.name}' is usable: {losses}. Raise Marian's `max-length`.")
        changed = ", ".join(f"{count:,} with {kind}" for kind, count in facts.augmented.items())
        return Outcome(f"{facts.lines:,} pairs{changed and f' ({changed})'}; dropped {losses}", facts)

    def _augmenter(self, languages: tuple[str, ...]) -> Augmenter | None:
        if not self.augment:
            return None
        rows = read_text_rows(list(map(self.data.file, languages)))
        return Augmenter(self.augment, languages, sample(rows, self.data.lines, ALIGNED_PAIRS, seed=1))


class Train(Step[Training]):
    """Trains a model from scratch, or from the weights of `init` with a new optimiser and schedule."""

    resumes = True
    leftovers = ("model.npz*", "model.iter*.npz.*", "*$$", *blocks.DATA_FILES, WINDOWS_FILE)

    pair: Pair
    data: Pairs | Pieces
    dev: Pairs | Pieces = Field(default="dev", validate_default=True)
    vocab: Vocabulary = Field(default="vocab", validate_default=True)
    arch: MarianOptions
    marian: MarianOptions = {}  # noqa: RUF012
    direction: Literal["forward", "reverse"] = "forward"
    init: Model | None = None
    keep_checkpoints: Count = 16
    windows: tuple[Count, ...] = ()
    """After each save, the average of this many checkpoints is scored on dev, and the best window is kept."""
    windows_dev: Bitext | None = None
    """`dev` as text, filled in by `expand`."""
    augment: AugmentationSetting = None

    @model_validator(mode="before")
    @classmethod
    def _lent_by_init(cls, settings: Any, info: ValidationInfo) -> Any:
        """Without an `arch`, take the architecture of `init`, and its vocabulary unless another is named."""
        if isinstance(settings, dict) and settings.get("init") and "arch" not in settings:
            return {"arch": {}, "vocab": settings["init"]} | settings
        return settings

    @property
    def training(self) -> TrainingSettings:
        """The settings that `arch` and `marian` add up to. `init` gives what they leave out of its shape."""
        untied = {} if self.vocab.shared else {"tied-embeddings-all": False, "tied-embeddings": True}
        lent = self.init.shape | {"max-length": self.init.max_length} if self.init and self._borrows else {}
        settings = TrainingSettings.parse(untied | lent | self.arch | self.marian)
        return replace(settings, beside_decoder=bool(self.windows))

    @property
    def _borrows(self) -> bool:
        """Whether the shape comes from `init`: there is no `arch`, or `init` stems from outside the run."""
        return bool(self.init and (not self.arch or self.init.vocabulary.digest))

    @property
    def _prompt(self) -> dict[str, str]:
        """By language, the tag to translate with: that of the data, or else that which `init` lends."""
        return self.data.prompt or (self.init.prompt if self.init and self._borrows else {})

    @property
    def options(self) -> Options:
        """Marian's options as the recipe sets them."""
        return self.training.options

    @property
    def _languages(self) -> tuple[str, str]:
        return self.pair if self.direction == "forward" else self.pair[::-1]

    @property
    def _block_checkpoints(self) -> int:
        return (self.data.blocks and self.data.blocks.checkpoints) or max(USUAL_AVERAGE, 0, *self.windows)

    @property
    def _augmented(self) -> tuple[str, ...]:
        inherited = self.init.augmented if self.init else ()
        return tuple(sorted({*inherited, *(self.augment.shares if self.augment else ())}))

    def output(self) -> Training:
        (source, target), settings, in_blocks = self._languages, self.training, self.data.blocks
        self._check_inputs(source, target)
        schedule(settings, self._planned_data())  # it refuses shares that cannot be computed
        output = Training(
            source=source,
            target=target,
            vocabulary=self.vocab,
            shape=(self.init.shape if self.init and self._borrows else {}) | settings.shape,
            max_length=settings.options["max-length"],
            parameters=settings.parameters(self.vocab.expected_pieces),
            augmented=self._augmented,
            keep=max(self.keep_checkpoints, 0, *self.windows),
            windows=self.windows,
            dev=self.dev if isinstance(self.dev, Bitext) else self.windows_dev,
            prompt=self._prompt,
            stops_early=bool(settings.options["early-stopping"]),
            longest_average=self._block_checkpoints if in_blocks and not in_blocks.checkpoints else None,
        )
        if self.windows:
            output.require_dev()
        if self.init:
            self._check_init(self.init, output.shape)
        return output

    def _check_init(self, init: Model, shape: Options) -> None:
        init.require_trainable()
        theirs, ours = init.vocabulary, self.vocab
        same_pieces = theirs.key == ours.key or (ours.digest and theirs.digest == ours.digest)
        if differing := differing_option(init.shape, shape) if same_pieces else "vocab":
            raise UserError(
                f"cannot start from '{init.name}', whose vocabulary or architecture differs in "
                f"`{differing}`. Leave out `vocab` and `arch` to take its own, or set `init` to null."
            )
        if init.pair == self._languages[::-1] and not ours.shared:
            raise UserError(f"cannot start from '{init.name}', which has another direction. Check `init`.")

    def _check_inputs(self, source: str, target: str) -> None:
        self.data.require(source, target)
        self.dev.require(source, target)
        if not {source, target} <= set(self.vocab.languages):
            raise UserError(f"'{self.vocab.name}' was not learnt on both {source} and {target}.")
        if isinstance(self.data, Pairs) and (missing := set(self.data.tags) - set(self.vocab.tags)):
            raise UserError(
                f"'{self.vocab.name}' lacks the tag {min(missing)}. Add it to that step's `tags`."
            )
        if self.options["tied-embeddings-all"] and not self.vocab.shared:
            raise UserError(f"`tied-embeddings-all` needs a joint vocabulary, unlike '{self.vocab.name}'.")
        if self.data.blocks and "shuffle" in self.options:
            raise UserError("Marian's `shuffle` cannot be set, because the data is in blocks. Remove it.")

    def expand(self, add: AddStep) -> "Train":
        encode = partial(Encode, vocab=self.vocab, max_length=self.options["max-length"])
        encoded, source = {}, self._languages[0] if self.augment else None
        if isinstance(self.data, Pairs):
            fixed = {} if self.data.prompt else self._prompt
            encoded["data"] = add(
                "data", encode(data=self.data, prompt=fixed, augment=self.augment, source=source)
            )
        if isinstance(self.dev, Pairs):
            encoded["dev"] = add("dev", encode(data=self.dev, prompt=self._prompt))
        return self.model_copy(update={**encoded, "windows_dev": self.dev if self.windows else None})

    def resources(self) -> Resources:
        options = self.options
        if options.get("mini-batch-fit"):
            return Resources(cores=_MOST_DEVICES, gpus=_MOST_DEVICES, long=True)
        words = int(options.get("mini-batch-words", 1000))
        threads = (
            most_threads(options) if self.training.allows_builtin else max(1, words // _WORDS_PER_THREAD)
        )
        gpus = 0 if self.training.trainer == "builtin" else max(1, words // _WORDS_PER_GPU)
        return Resources(cores=min(threads, _MOST_DEVICES), gpus=gpus, long=True)

    def neutral_settings(self) -> tuple[str, ...]:
        return ("init.beam", "init.normalize")

    def saved_progress(self, folder: Path) -> tuple[bool, int]:
        updates = map(checkpoints.saved_update, folder.glob("model*.npz"))
        return (folder / blocks.LAYOUT_FILE).exists(), max(filter(None, updates), default=0)

    def check(self) -> None:
        settings = self.training
        check_with_marian(Marian.locate(), settings.options | schedule(settings, self._planned_data()))

    def check_hardware(self, hardware: Hardware) -> None:
        Marian.locate().check_cards(hardware)
        training_config(self.training, self._planned_data(), hardware)

    def preview(self, hardware: Hardware) -> str:
        settings, data, notes = self.training, self._planned_data(), ""
        if settings.is_builtin(hardware):
            notes += "# The built-in trainer reads this config in Marian's place.\n"
        elif settings.trainer == "auto" and (found := unsupported(settings.options)):
            notes += f"# Marian trains, because the built-in trainer does not support {found}.\n"
        if schedule(settings, data):
            notes += "# Its counts of updates are guesses until the data is encoded.\n"
        if self.data.blocks:
            notes += f"# In blocks of {self._block_checkpoints} checkpoints or more; maxi-batch may fall.\n"
            data = replace(data, blocks=BlockOrder(settings.options.get("maxi-batch", 100), data.pairs))
        try:
            return notes + config_text(training_config(settings, data, hardware))
        except UserError as error:
            return f"# No config, because {error}\n"

    def run(self, job: Job) -> Outcome:
        from marian_wmt.training.encoding import EncodingFacts

        output, settings = replace(self.output(), folder=job.folder), self.training
        write_lines(output.inventory, sorted(self._target_pieces()))
        encoded = self.data.facts(EncodingFacts)
        data = shuffled = self._training_data(encoded.size(output.pair))
        layout: list[blocks.Block] = []
        if self.data.blocks:
            job.progress.update("laying out the blocks")
            sizes = {kind: encoded.size(output.pair, kind) for kind in encoded.parts}
            layout, data = blocks.arrange(
                sizes, self._block_checkpoints, settings, data, job.folder, job.hardware
            )
        search = WindowSearch(self.windows, output.scorer(job), job.folder)
        state = train(
            Marian.locate(),
            settings,
            data,
            job.folder,
            job.hardware,
            keep=lambda saves: {*list(saves)[-output.keep :], *search.advance(saves)},
            on_progress=lambda state: job.progress.update(_news(state), state.fraction),
            primed=lambda: self._primed(shuffled, job),
        )
        for earlier in list(checkpoints.numbered(job.folder).values())[:-1]:
            checkpoints.store_as_float16(earlier)
        log = (job.folder / LOG).read_text(encoding="utf-8", errors="replace").split("\n")
        facts = TrainingFacts(
            direction="-".join(output.pair),
            updates=state.update,
            pairs=data.pairs,
            pairs_seen=state.pairs_seen,
            checkpoints=list(checkpoints.numbered(job.folder)),
            curves=training_log.curves(log),
            windows=search.scored,
            blocks=blocks.spans(layout, training_log.lines_seen(log, data.pairs), state.update)
            if layout
            else [],
        )
        state.dev = {name: points[-1][1] for name, points in facts.curves.items()}
        turns = f" in {len(facts.blocks)} blocks" if layout else ""
        seen = f"; an epoch saw {state.pairs_seen:,} of {data.pairs:,} pairs" if state.pairs_seen else ""
        return Outcome(f"{state.update:,} updates{turns}{_dev_score(state)}{seen}", facts)

    def _primed(self, data: TrainingData, job: Job) -> Tensors:
        from marian_wmt.model.codec import Codec
        from marian_wmt.preprocessing.chain import Side
        from marian_wmt.training.priming import STUDIED_PAIRS, primed_weights

        job.progress.update("priming the weights")
        rows = sample(read_rows(data.train), data.pairs, STUDIED_PAIRS, seed=1)
        tokens = [Codec(Side.learnt(self.vocab.path, language)).tokens for language in self._languages]
        pairs = ([line.decode() for line in row] for row in rows)
        return primed_weights(self.options, pairs, tokens, spelling=self.training.prime == "spelling")

    def _target_pieces(self) -> set[str]:
        assert isinstance(self.data, Pieces), "`expand` encodes the data"
        inherited = written_pieces(ModelFolder.open(self.init.path)) if self.init else ()
        return {*read_lines(self.data.inventory(self._languages[1])), *inherited}

    def _planned_data(self) -> TrainingData:
        return self._training_data(CorpusSize(self.data.expected_lines))

    def _training_data(self, size: CorpusSize) -> TrainingData:
        source, target = self._languages
        return TrainingData(
            train=(self.data.file(source), self.data.file(target)),
            dev=(self.dev.file(source), self.dev.file(target)),
            vocabularies=(self.vocab.file(source), self.vocab.file(target)),
            size=size,
            vocabulary_size=self.vocab.expected_pieces,
            parent=self.init.weights if self.init else None,
        )


def _news(state: TrainingState) -> str:
    return f"update {state.update:,}, {state.words_per_second:,.0f} words/s{_dev_score(state)}"


def _dev_score(state: TrainingState) -> str:
    return f", dev BLEU {state.dev['bleu']:.1f}" if "bleu" in state.dev else ""
