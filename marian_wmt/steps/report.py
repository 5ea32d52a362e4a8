"""Score the systems, and leave the run's model, results and report."""

import shutil
from typing import Annotated

from pydantic import Field

from marian_wmt.core.artifact import Artifact
from marian_wmt.core.errors import UserError
from marian_wmt.core.manifest import history
from marian_wmt.core.source_files import SourceFile
from marian_wmt.core.step import AddStep, Job, Outcome, Step
from marian_wmt.corpus.text import aligned, read_lines
from marian_wmt.report import results
from marian_wmt.steps.artifacts import Bitext, Pair, System, Text
from marian_wmt.steps.translate import Translate

Name = Annotated[str, Field(pattern=r"^\w[\w+-]{0,59}$")]


class Report(Step[Artifact]):
    """Decode each set with each system and compare them with the first. `final` becomes `model/`."""

    publishes = ("model", results.FILE, "report.html")

    pair: Pair
    title: str
    systems: dict[Name, System] = Field(min_length=1)
    sets: dict[Name, Bitext] = Field(
        default={"dev": "dev", "test": "test"}, validate_default=True, min_length=1
    )
    metrics: tuple[results.MetricName, ...] = Field(default=("bleu", "chrf"), min_length=1)
    origins: dict[str, SourceFile] = {}  # noqa: RUF012
    """By corpus, a file with each line's original language. The planner finds these beside the data."""
    demo: bool = False
    translations: dict[str, dict[str, Text]] = {}  # noqa: RUF012
    """By set and system. Filled in by `expand`."""

    def output(self) -> Artifact:
        if results.FINAL not in self.systems:
            raise UserError(f"no system is called '{results.FINAL}'. Give that name to the one to keep.")
        for model in self.systems.values():
            if (model.source, model.target) != self.pair:
                raise UserError(
                    f"'{model.name}' translates {model.source}-{model.target}, but the recipe is "
                    f"{'-'.join(self.pair)}. Check the direction."
                )
        return Artifact()

    def expand(self, add: AddStep) -> "Report":
        translations = {
            part: {
                system: add(f"{system}.{part}", Translate(model=model, data=corpus))
                for system, model in self.systems.items()
            }
            for part, corpus in self.sets.items()
        }
        return self.model_copy(update={"translations": translations})

    def run(self, job: Job) -> Outcome:
        from marian_wmt.report.page import write_page
        from marian_wmt.report.run_page import run_page
        from marian_wmt.scoring.comparison import compare

        source, target = self.pair
        comparisons, sources = {}, {}
        for part, corpus in self.sets.items():
            outputs = {
                name: list(read_lines(text.file(target))) for name, text in self.translations[part].items()
            }
            references = [list(read_lines(corpus.file(target)))]
            sources[part] = list(read_lines(corpus.file(source)))
            origins = self._origins(corpus.name, sources[part])
            comparisons[part] = compare(outputs, references, self.pair, origins, self.metrics)
        scores = {part: comparison.as_json() for part, comparison in comparisons.items()}
        results.write(job.folder / results.FILE, scores, self.demo)
        steps = history([artifact.folder for artifact in self.inputs()])
        write_page(job.folder / "report.html", run_page(self.title, comparisons, sources, steps, self.demo))
        shutil.copytree(self.systems[results.FINAL].path, job.folder / "model")
        return Outcome(f"scored {', '.join(self.systems)} on {', '.join(self.sets)}")

    def _origins(self, corpus: str, source: list[str]) -> list[str] | None:
        from marian_wmt.corpus.test_sets import read_origins

        if not (file := self.origins.get(corpus)):
            return None
        codes = [str(code) for code in read_origins(file.path, self.pair).text]
        return [code for code, _ in aligned([codes, source], [str(file.path), f"'{corpus}'"])]
