"""What the steps hand to each other, and where each keeps its files."""

from marian_wmt.steps.artifacts.models import Model, Network, System, Training
from marian_wmt.steps.artifacts.text import (
    DOCUMENTS,
    ORIGINS,
    SCORES,
    Bitext,
    Corpus,
    Language,
    Mono,
    Pair,
    Pairs,
    Pieces,
    Shards,
    Text,
)
from marian_wmt.steps.artifacts.vocabulary import Vocabulary

__all__ = [
    "DOCUMENTS",
    "ORIGINS",
    "SCORES",
    "Bitext",
    "Corpus",
    "Language",
    "Model",
    "Mono",
    "Network",
    "Pair",
    "Pairs",
    "Pieces",
    "Shards",
    "System",
    "Text",
    "Training",
    "Vocabulary",
]
