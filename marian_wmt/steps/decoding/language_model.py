"""Train an n-gram language model."""

from dataclasses import dataclass
from typing import Any

from marian_wmt.core.step import FileArtifact, Job, Outcome, Step
from marian_wmt.scoring.tokens import tokenizer_key
from marian_wmt.steps.artifacts import Corpus, Language


@dataclass(frozen=True, kw_only=True)
class ArpaFile(FileArtifact):
    """An n-gram language model of one language."""

    noun = "a language model"
    file_name = "lm.arpa"

    language: str


class LanguageModel(Step[ArpaFile]):
    """Trains a 4-gram Kneser-Ney model of one language of `data`."""

    learns = True

    data: Corpus
    language: Language

    def output(self) -> ArpaFile:
        """Describe the model."""
        self.data.require(self.language)
        return ArpaFile(language=self.language)

    def settings(self) -> dict[str, Any]:
        """Add the tokeniser, whose words the model counts."""
        return super().settings() | tokenizer_key(self.language)

    def run(self, job: Job) -> Outcome:
        """Train the model."""
        from marian_wmt.rerank.language_model import train_language_model

        path = job.folder / self.output().file_name
        return Outcome(train_language_model(self.data.file(self.language), self.language, path))
