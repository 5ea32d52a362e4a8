"""Learn word translation tables."""

from dataclasses import dataclass
from typing import Any

from marian_wmt.alignment.segmentation import rules_key
from marian_wmt.core.step import Count, FileArtifact, Job, Outcome, Step
from marian_wmt.steps.artifacts import Bitext


@dataclass(frozen=True, kw_only=True)
class LexiconFile(FileArtifact):
    """The lexicon that an `align` step learnt."""

    noun = "word translation tables"
    file_name = "lexicon.npz"

    languages: tuple[str, ...]


class Align(Step[LexiconFile]):
    """Learns word translation probabilities in both directions from a sample of `data`."""

    learns = True

    data: Bitext
    sample: Count = 1_000_000
    seed: int = 1

    def settings(self) -> dict[str, Any]:
        """Add the rules for splitting words, where they are not those of release 0.3.0."""
        return super().settings() | rules_key(self.data.languages)

    def output(self) -> LexiconFile:
        """Describe the lexicon."""
        return LexiconFile(languages=self.data.languages)

    def run(self, job: Job) -> Outcome:
        """Learn the lexicon and save it."""
        from marian_wmt.alignment import lexicon

        source, target = map(self.data.file, self.data.languages)
        learnt = lexicon.Lexicon.from_files(source, target, self.data.languages, self.sample, self.seed)
        learnt.save(job.folder / self.output().file_name)
        links = len(learnt.table.counts)
        return Outcome(f"{links:,} pairs of words", {"links": links})
