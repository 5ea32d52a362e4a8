"""What `recipe run` shows: progress on stderr, and the results on stdout."""

import shlex
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from marian_wmt.cli import listings
from marian_wmt.cli.output import score_table
from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node
from marian_wmt.core.progress import Progress, duration
from marian_wmt.recipe.experiment import Experiment

if TYPE_CHECKING:
    from marian_wmt.cli.live_bars import LiveBars

FIRST_PAUSE, LONGEST_PAUSE = 5.0, 600.0
MOST_BARS = 12


class RunDisplay:
    """The `Observer` of `recipe run`.

    On a terminal it draws live bars. In a log file it writes plain lines, less often as a step goes on.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._bars: LiveBars | None = None
        self._experiment = experiment
        self._total = len(experiment.plan.nodes)
        self._done = self._to_run = 0
        self._width = max(len(node.name) for node in experiment.plan.nodes.values())
        self._began = time.monotonic()
        self._where: dict[str, str] = {}
        self._due: dict[str, float] = {}
        self._told: dict[str, str] = {}
        self._finished_before: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if self._bars:
            self._bars.stop()
        if kind in (KeyboardInterrupt, SystemExit) and self._experiment.profile.slurm:
            self.note("Submitted jobs go on. The same command follows them, and `recipe cancel` stops them.")
        elif kind in (KeyboardInterrupt, SystemExit):
            self.note("Stopped. The same command resumes the run.")
        elif kind is None and not self._to_run:
            self.note(f"{listings.heading(self._experiment)}: all {self._total} steps are done.\n")
        elif kind is None and self._done == self._total:
            self.note(f"Finished in {duration(time.monotonic() - self._began)}.\n")

    def planned(self, nodes: list[Node]) -> None:
        """Say how many steps are to run."""
        self._to_run, self._done = len(nodes), self._total - len(nodes)
        self._finished_before = {
            node.key: done.finished for node in nodes if (done := Manifest.find(node.folder))
        }
        if nodes:
            self.note(f"{listings.heading(self._experiment)}: {len(nodes)} steps to run")
            for node in nodes:
                if lost := node.files_to_restore:
                    self.note(f"{node.name} runs again first, since its {min(lost)} was pruned or changed.")
            if sys.stderr.isatty():
                from marian_wmt.cli.live_bars import start_bars  # Rich is slow to import

                self._bars = start_bars()

    def started(self, node: Node, where: str) -> None:
        """Remember where the step runs. Only a step that takes a while gets a line before it is done."""
        self._where[node.key] = where
        self._due[node.key] = time.monotonic() + FIRST_PAUSE

    def running(self, nodes: list[Node]) -> None:
        """Show the progress of the running steps, trainings first."""
        rows = []
        for node in sorted(nodes, key=lambda node: not node.step.resumes)[:MOST_BARS]:
            progress = Progress.read(node.folder)
            text = f"{self._where[node.key]}: {listings.news(progress)}"
            if self._bars:
                rows.append((node.name, progress.fraction or 0, text))
            elif time.monotonic() > self._due[node.key] and text != self._told.get(node.key):
                pause = min(max(FIRST_PAUSE, progress.seconds / 5), LONGEST_PAUSE)
                self._due[node.key] = time.monotonic() + pause
                self._told[node.key] = text
                self._line("…", node, progress.seconds, text)
        if self._bars:
            self._bars.draw(rows, hidden=len(nodes) - len(rows))

    def finished(self, node: Node, manifest: Manifest) -> None:
        """Print the step's summary, or say that its earlier result still holds."""
        self._done += 1
        seconds, text = manifest.seconds, manifest.summary
        if manifest.finished == self._finished_before.get(node.key):
            seconds, text = 0, "kept, since its inputs came out the same"
        self._line(f"{self._done}/{self._total}", node, seconds, text)

    def note(self, text: str) -> None:
        """Print a line above the bars."""
        if self._bars:
            self._bars.print(text)
        else:
            print(text, file=sys.stderr, flush=True)

    def _line(self, mark: str, node: Node, seconds: float, text: str) -> None:
        mark = mark.rjust(2 * len(str(self._total)) + 1)
        self.note(f"{mark}  {node.name:<{self._width}}  {duration(seconds):>11}  {text}")


def print_results(out: Path) -> None:
    """Print the scores on every set, and a command that tries the model."""
    if not (report := out / "report.html").exists():
        return
    from marian_wmt.report import results

    stored = results.RunResults.read(out / results.FILE)
    for part, about in stored.sets.items():
        print(f"Scores on {part}. {score_table(stored.on(part))}\n")
        for warning in about["warnings"]:
            print(f"{warning}\n")
    if stored.notice:
        print(f"{stored.notice}\n")
    program = [sys.executable, "-m", "marian_wmt"] if sys.argv[0].endswith("__main__.py") else [sys.argv[0]]
    command = shlex.join([*program, "translate", str(out / "model")])
    print(f"Report: {report}")
    if stored.notice and all(about["pair"] == "cs-en" for about in stored.sets.values()):
        print(f"Try it: echo 'Mladý muž včera kupoval 2 litry mléka.' | {command}")
    else:
        print(f"Try it: {command} < FILE")
