"""The settings that a MarianMT folder holds for transformers' `generate`."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from marian_wmt.model.config import LIBRARY_CONFIG, DefaultSearch
from marian_wmt.model.exchange.library_files import GENERATION_FILE, read_json

TokenId = Annotated[int, Meta(ge=0)]

_NOT_FOLLOWED: dict[str, Any] = {
    "do_sample": False,
    "repetition_penalty": 1,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    "min_new_tokens": 0,
    "num_beam_groups": 1,
    "sequence_bias": [],
    "begin_suppress_tokens": [],
}
"""Settings that Marian's search lacks, with the value at which each does nothing."""


@dataclass(frozen=True)
class GenerationConfig:
    """The settings that we follow. transformers writes null for one that is not set."""

    num_beams: Annotated[int, Meta(ge=1)] | None = None
    length_penalty: Annotated[float, Meta(gt=-100, lt=100)] | None = None
    decoder_start_token_id: TokenId | None = None
    eos_token_id: TokenId | list[TokenId] | None = None
    forced_bos_token_id: TokenId | None = None
    bad_words_ids: list[list[TokenId]] | None = None
    suppress_tokens: list[TokenId] | None = None

    @classmethod
    def read(cls, folder: Path) -> "GenerationConfig":
        """Read `generation_config.json` over `config.json`, in which older models have these settings."""
        configs = [vars(read_json(path, cls)) for path in _files(folder)]
        return cls(**{key: value for config in configs for key, value in config.items() if value is not None})

    @property
    def search(self) -> DefaultSearch:
        """The beam and the length normalisation. Left to itself, transformers decodes greedily."""
        return DefaultSearch(self.num_beams or 1, 1.0 if self.length_penalty is None else self.length_penalty)

    @property
    def banned(self) -> list[int]:
        """The ids of the tokens that are never to be written."""
        words = self.bad_words_ids or []
        return [*(word[0] for word in words if len(word) == 1), *(self.suppress_tokens or [])]


def warn_of_unfollowed(folder: Path) -> None:
    """Name the settings with which transformers would give other translations than we do."""
    settings = read_json(_files(folder)[-1])
    names = [name for name, idle in _NOT_FOLLOWED.items() if settings.get(name) not in (None, idle)]
    if any(len(word) > 1 for word in GenerationConfig.read(folder).bad_words_ids or []):
        names.append("bad_words_ids of several tokens")
    if names:
        warnings.warn(f"{folder} sets {', '.join(names)}, which only transformers applies.", stacklevel=1)


def _files(folder: Path) -> list[Path]:
    return [path for path in (folder / LIBRARY_CONFIG, folder / GENERATION_FILE) if path.exists()]
