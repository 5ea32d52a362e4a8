"""Open what a model folder adds to its network. A layer that it lacks is not even imported."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from marian_wmt.core.errors import UserError

if TYPE_CHECKING:
    from marian_wmt.numbers.fixer import Fixer
    from marian_wmt.translation.documents import Documents
    from marian_wmt.translation.reranked import Reranked

Pair = tuple[str, str]


def files(folder: Path) -> list[Path]:
    """What the documents and the fixer read."""
    patterns = ("document.json", "*.udpipe", "numbers.json", "numbers.lexicon*")
    return [path for pattern in patterns for path in folder.glob(pattern)]


def reranker(folder: Path, options: dict[str, Any]) -> "Reranked | None":
    if not (folder / "reranker.json").exists():
        return None
    from marian_wmt.translation.reranked import Reranked

    return Reranked(folder, **options)


def documents(folder: Path, pair: Pair | None, split: bool | None, udpipe: Path | None) -> "Documents | None":
    if not (split or udpipe or (folder / "document.json").exists()):
        return None
    from marian_wmt.document.settings import Settings
    from marian_wmt.translation.documents import Documents

    settings = Settings.read(folder)
    if udpipe:
        settings = replace(settings, split=True, udpipe=udpipe)
    if split is not None:
        settings = replace(settings, split=split)
    return Documents(settings, pair[0] if pair else None)


def fixer(folder: Path, pair: Pair | None, wanted: bool | None) -> "Fixer | None":
    saved = (folder / "numbers.json").exists()
    if not (saved if wanted is None else wanted):
        return None
    from marian_wmt.numbers.fixer import Fixer

    if saved:
        return Fixer.load(folder)
    if not pair:
        raise UserError(f"{folder} names no languages for the fixer. Add --pair, as in cs-en.")
    return Fixer(pair)
