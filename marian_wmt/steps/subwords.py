"""Learn a joint SentencePiece vocabulary."""

from typing import Annotated, Literal

from pydantic import Field

from marian_wmt.core.step import Count, Job, Outcome, Resources, Step
from marian_wmt.corpus.sampling import sample
from marian_wmt.preprocessing.subwords import BACK_TRANSLATION_TAG
from marian_wmt.steps.artifacts import Text, Vocabulary


class Subwords(Step[Vocabulary]):
    """One vocabulary for all the languages of `data`, learnt from a sample of it."""

    data: Text
    size: Count | Literal["auto"] = "auto"
    max_size: Count = 32_000
    tags: tuple[Annotated[str, Field(pattern=r"^\S{2,}$")], ...] = (BACK_TRANSLATION_TAG,)
    byte_fallback: bool = True
    sample: Count = 1_000_000
    seed: int = 1

    def output(self) -> Vocabulary:
        return Vocabulary(languages=self.data.languages, tags=self.tags)

    def resources(self) -> Resources:
        return Resources(cores=16)

    def run(self, job: Job) -> Outcome:
        from marian_wmt.preprocessing import subword_training, subwords

        rows = sample(self.data.rows(*self.data.languages), self.data.lines, self.sample, self.seed)
        lines = (line.decode(errors="ignore") for row in rows for line in row)
        size = None if self.size == "auto" else self.size
        path = job.folder / self.output().path.name
        path.write_bytes(
            subword_training.learn_subwords(
                lines, size, self.max_size, self.tags, self.byte_fallback, job.hardware.cores
            )
        )
        pieces = len(subwords.Subwords(path).pieces())
        return Outcome(f"{pieces:,} pieces", {"pieces": pieces})
