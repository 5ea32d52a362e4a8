"""Give a model pieces for the characters and the frequent words of new text."""

import tempfile
from pathlib import Path

from marian_wmt.core.step import Job, Outcome, Step
from marian_wmt.corpus.rows import read_text_rows, sample
from marian_wmt.model.folder import ModelFolder
from marian_wmt.steps.artifacts import Bitext, ImportedSystem, Model
from marian_wmt.training.lending import LentNetwork, lend


class ExtendVocabulary(Step[ImportedSystem]):
    """Adds pieces and their embeddings to a model, which then needs training. Old pieces keep their ids."""

    model: Model
    data: Bitext
    words: bool = True
    """False adds only the characters that the vocabulary lacks."""
    respell: bool = False
    """Whether the source language is a relative of the model's, into whose spelling its pieces are put."""

    def output(self) -> ImportedSystem:
        """Describe the model. It differs from its parent in its vocabulary, and is never an ensemble."""
        model, vocabulary = self.model, self.model.vocabulary
        model.require_trainable()
        self.data.require(*model.pair)
        lent = LentNetwork(
            shape=model.shape,
            parameters=model.parameters,
            max_length=model.max_length,
            augmented=model.augmented,
            prompt=(model.prompt.get(model.source, ""), model.prompt.get(model.target, "")),
            tags=vocabulary.tags,
            pieces=vocabulary.expected_pieces,
            digest=self.key(),
            shared=vocabulary.shared,
            chained=vocabulary.chained,
            checkpoints=1,
            quantized=False,
        )
        return ImportedSystem(source=model.source, target=model.target, lent=lent)

    def run(self, job: Job) -> Outcome:
        """Study a sample of the data, and write the larger model."""
        from marian_wmt.training.new_pieces import STUDIED_PAIRS, extend

        pair = self.model.pair
        rows = read_text_rows(list(map(self.data.file, pair)))
        pairs = list(sample(rows, self.data.lines, STUDIED_PAIRS, seed=1))
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=job.folder) as scratch:
            model, added = extend(
                ModelFolder.open(self.model.path), pairs, Path(scratch), self.words, self.respell
            )
            lend(model, job.folder, pair)
        summary = f"{added[0]:,} new pieces for {pair[0]}, {added[1]:,} for {pair[1]}"
        return Outcome(
            f"{added[0]:,} new pieces" if self.model.vocabulary.shared else summary, {"added": added}
        )
