"""What `clean` is asked to do. The command, the step and Python share these defaults."""

from dataclasses import dataclass
from typing import Literal, get_args

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.languages import language_of

LanguageId = Literal["default", "strict", "off"]

FILTERS = (
    "encoding", "empty", "length", "ratio", "scores", "overlap", "copy", "swapped", "language", "duplicate"
)  # fmt: skip
"""In the order in which a row meets them."""
MOST_THREADS = 4
"""More would only wait for the one that reads."""
SAMPLE_ROWS = 10_000
"""How many rows language ID learns from when it has no model."""


@dataclass(frozen=True)
class Rules:
    """The defaults for length are CzEng 2.0's."""

    max_words: int = 200
    max_characters: int = 1600
    max_ratio: float = 3.0
    min_adequacy: float = 0.0
    min_language_score: float = 0.0
    language_id: LanguageId = "default"
    copies: bool | None = None
    """Whether to drop untranslated copies. By default they go unless `language_id` is off."""
    duplicates: bool = True
    """Whether to drop repeated rows."""
    normalize: bool = False

    def __post_init__(self) -> None:
        if self.language_id not in (known := get_args(LanguageId)):
            raise UserError(f"language_id cannot be {self.language_id!r}. {suggest('', known)}")

    def filters(self) -> list[str]:
        """Those that are on."""
        identifies = self.language_id != "off"
        on = {
            "scores": bool(self.min_adequacy or self.min_language_score),
            "copy": identifies if self.copies is None else self.copies,
            "swapped": identifies,
            "language": identifies,
            "duplicate": self.duplicates,
        }
        return [name for name in FILTERS if on.get(name, True)]


def character_weight(tag: str) -> float:
    """About how many Latin letters one character of the language is worth."""
    return {"ja": 2.0, "ko": 2.0, "zh": 3.0}.get(language_of(tag), 1.0)
