"""The `report` step, which scores the systems and makes the run's model, results and report."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field, NonNegativeInt

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.core.manifest import history
from marian_wmt.core.step import AddStep, Artifact, Count, Job, Outcome, Resources, Step
from marian_wmt.model.folder import ModelFolder
from marian_wmt.report import results
from marian_wmt.report.robustness import RobustnessScores, score_copies
from marian_wmt.scoring.catalog import DEFAULT_METRICS, METRICS
from marian_wmt.scoring.tokens import tokenizer_key
from marian_wmt.steps.artifacts import ORIGINS, Bitext, Name, Pair, System, Text
from marian_wmt.steps.artifacts.comet import ChosenComet, CometSetting
from marian_wmt.steps.decoding.translate import Translate
from marian_wmt.steps.training.choose import Choose

PERTURBED_LINES, PERTURBED_DEMO_LINES = 200, 24


def _reported_metric(name: str) -> str:
    if name == "terms":
        raise ValueError("cannot have terms, since a run has no glossary. Use `evaluate --glossary`")
    if name not in METRICS:
        raise ValueError(f"has no metric '{name}'. {suggest(name, METRICS)}")
    return name


class Robustness(Step[Artifact]):
    """A helper step that scores a system on perturbed copies of some lines of a set, for the report."""

    model: System
    data: Bitext
    label: str
    lines: Count

    def settings(self) -> dict[str, Any]:
        """Let the key follow changes in how text is translated and scored."""
        return super().settings() | {"translate": Translate.version} | tokenizer_key(self.model.target)

    def output(self) -> Artifact:
        """Describe the result, whose facts are `RobustnessScores`."""
        return Artifact()

    def resources(self) -> Resources:
        """Ask for a few cores or a GPU, since the sample is small."""
        return Resources(cores=8, gpus=1)

    def run(self, job: Job) -> Outcome:
        """Translate all copies at once, through all the model's layers."""
        from marian_wmt.translation.translator import Translator

        translator, pair = Translator(self.model.path, hardware=job.hardware), self.model.pair
        rows = list(zip(*map(self.data.text, pair), strict=True))
        scores = score_copies(
            lambda lines, ids: translator.translate(lines, documents=ids), self.label, rows, pair, self.lines
        )
        return Outcome(f"{len(scores.copies)} perturbed copies of {scores.lines:,} lines", scores)


class Report(Step[Artifact]):
    """Translates each set with each system, and compares the systems with the first one.

    The system called `final` becomes `model/`. In a grid, that is the `final` that is best on dev.
    """

    publishes = ("model", results.FILE, "report.html")

    pair: Pair
    title: str
    systems: dict[Name, System] = Field(min_length=1)
    sets: dict[Name, Bitext] = Field(
        default={"dev": "dev", "test": "test"}, validate_default=True, min_length=1
    )
    metrics: tuple[Annotated[str, AfterValidator(_reported_metric)], ...] = Field(
        default=DEFAULT_METRICS, min_length=1
    )
    comet_model: CometSetting = None
    """Naming one adds COMET to the metrics. `expand` fills in the environment's, if they have COMET."""
    perturbed_lines: NonNegativeInt | None = None
    """How many lines of the test set the final system also translates in perturbed copies."""
    demo: bool = False
    built_by: str = Field(default="", exclude=True)
    """The recipe and its preset, for the model card. Filled in by the planner."""
    translations: dict[str, dict[str, Text]] = {}  # noqa: RUF012
    """By set and system. Filled in by `expand`."""
    grid: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    """By system, the grid's values that made it. Filled in by the planner."""
    paper: dict[str, dict[str, float]] = {}  # noqa: RUF012
    """By system, the BLEU that a paper gives on a set, or on a part such as `dev/original`."""
    robustness: Artifact | None = None
    """The scores on the perturbed copies. Filled in by `expand`."""

    def joined(self, points: Sequence["Report"]) -> "Report":
        """Make one report of the systems at all the points of a grid."""
        systems = {name: system for point in points for name, system in point.systems.items()}
        grid = {name: values for point in points for name, values in point.grid.items()}
        return self.model_copy(update={"systems": systems, "grid": grid})

    @property
    def _finalists(self) -> dict[str, System]:
        return {name: s for name, s in self.systems.items() if name.partition("+")[0] == results.FINAL}

    def settings(self) -> dict[str, Any]:
        """Add the tokeniser where it is not that of release 0.3.0. `perturbed_lines` is in its step's key."""
        settings = super().settings()
        settings.pop("perturbed_lines", None)
        return settings | tokenizer_key(self.pair[1])

    def output(self) -> Artifact:
        """Check that there is a final system, and that all systems have the recipe's direction."""
        if not self._finalists:
            raise UserError(f"no system is called '{results.FINAL}'. Give that name to the one to keep.")
        if results.FINAL not in self.systems and "dev" not in self.sets:
            raise UserError("a grid's final system is chosen on the set called `dev`. Add it to `sets`.")
        for system in self.systems.values():
            system.require(self.pair)
        return Artifact()

    def resources(self) -> Resources:
        """Ask for every core or a GPU if COMET has to score."""
        return Resources(cores=64, gpus=1) if self.comet_model else super().resources()

    def fetch(self) -> None:
        """Download a published COMET model."""
        if self.comet_model:
            self.comet_model.fetch()

    def expand(self, add: AddStep) -> "Report":
        """Plan the translations, and in a grid the choice of the final system."""

        def translated(name: str, system: System) -> dict[str, Text]:
            return {
                part: add(f"{name}.{part}", Translate(model=system, data=s)) for part, s in self.sets.items()
            }

        systems = dict(self.systems)
        outputs = {name: translated(name, system) for name, system in systems.items()}
        if results.FINAL not in systems:
            best = add("choice", Choose(among=self._finalists, dev=self.sets["dev"]))
            assert isinstance(best, System)
            systems[results.FINAL], outputs[results.FINAL] = best, translated(results.FINAL, best)
        translations = {part: {name: outputs[name][part] for name in systems} for part in self.sets}
        robustness = self._plan_robustness(systems[results.FINAL], add)
        comet = self.comet_model or (ChosenComet.of(None) if "comet" in self.metrics else None)
        return self.model_copy(
            update={
                "systems": systems,
                "translations": translations,
                "robustness": robustness,
                "comet_model": comet,
            }
        )

    def _plan_robustness(self, final: System, add: AddStep) -> Artifact | None:
        """Perturb the set called `test`, or else the last one."""
        usual = PERTURBED_DEMO_LINES if self.demo else PERTURBED_LINES
        if not (lines := usual if self.perturbed_lines is None else self.perturbed_lines):
            return None
        name = "test" if "test" in self.sets else list(self.sets)[-1]
        return add("perturbed", Robustness(model=final, data=self.sets[name], label=name, lines=lines))

    def run(self, job: Job) -> Outcome:
        """Score the translations, and write the three results."""
        from marian_wmt.core.html import write_page
        from marian_wmt.report.card import ModelCard
        from marian_wmt.report.run_page import run_page
        from marian_wmt.scoring.comparison import compare

        source, target = self.pair
        first, *others = self.systems
        names = [first, *sorted(others, key=lambda name: name == results.FINAL)]
        comparisons, sources = {}, {}
        for part, corpus in self.sets.items():
            outputs = {name: self.translations[part][name].text(target) for name in names}
            origins = corpus.text(ORIGINS) if ORIGINS in corpus.labels else None
            sources[part] = corpus.text(source)
            comparisons[part] = compare(
                outputs,
                [corpus.text(target)],
                self.pair,
                origins,
                self.metrics,
                source=sources[part],
                comet_model=self.comet_model.name if self.comet_model else None,
                hardware=job.hardware,
            )
        scores = {part: comparison.as_json() for part, comparison in comparisons.items()}
        perturbed = self.robustness.facts(RobustnessScores) if self.robustness else None
        record = results.RunResults.of(scores, self.demo, self.grid, self.paper, perturbed)
        record.write(job.folder / results.FILE)
        steps = history([artifact.folder for artifact in self.inputs()])
        write_page(job.folder / "report.html", run_page(self.title, comparisons, sources, steps, record))
        final = self.systems[results.FINAL]
        model, lineage = ModelFolder.open(final.link_into(job.folder)), history([final.folder])
        sets = history([corpus.folder for corpus in self.sets.values()])
        ModelCard(model, self.pair, self.title, self.built_by, record, lineage, sets).write()
        count = len(self.systems)
        return Outcome(f"scored {count} system{'' if count == 1 else 's'} on {', '.join(self.sets)}")
