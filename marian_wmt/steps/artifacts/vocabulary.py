"""A learnt way from text to Marian's pieces."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from marian_wmt.core.artifact import Artifact

if TYPE_CHECKING:
    from marian_wmt.preprocessing.subwords import Subwords


@dataclass(frozen=True, kw_only=True)
class Vocabulary(Artifact):
    noun = "a vocabulary"

    languages: tuple[str, ...]
    tags: tuple[str, ...]
    shared: bool = True
    """Whether all its languages have one list of pieces, so that embeddings can be tied across them."""
    expected_pieces: int = 32_000
    """About how many pieces a language has, for estimates at planning."""

    @property
    def path(self) -> Path:
        """What `save_model` copies into a model folder."""
        return self.folder / "vocab.spm"

    def file(self, language: str) -> Path:
        """The vocabulary that Marian is given for `language`."""
        return self.path

    def encoder(self, language: str, cores: int) -> "Subwords":
        """Its `encode` turns a batch of raw lines into pieces."""
        from marian_wmt.preprocessing.subwords import Subwords

        return Subwords(self.path, cores)
