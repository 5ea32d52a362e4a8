"""What the steps hand to each other, and where each keeps its files."""

from marian_wmt.corpus.labels import DOCUMENTS, ORIGINS, SCORES
from marian_wmt.steps.artifacts.models import ImportedSystem, Model, Name, System, Training, Vocabulary
from marian_wmt.steps.artifacts.text import (
    Bitext,
    Blocks,
    Corpus,
    CorpusOrShard,
    Language,
    Mono,
    Pair,
    Pairs,
    Pieces,
    Shards,
    Text,
)

__all__ = [
    "DOCUMENTS",
    "ORIGINS",
    "SCORES",
    "Bitext",
    "Blocks",
    "Corpus",
    "CorpusOrShard",
    "ImportedSystem",
    "Language",
    "Model",
    "Mono",
    "Name",
    "Pair",
    "Pairs",
    "Pieces",
    "Shards",
    "System",
    "Text",
    "Training",
    "Vocabulary",
]
