"""Test sets that sacreBLEU knows by name. It downloads them once, into $SACREBLEU or ~/.sacrebleu."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.languages import language_of
from marian_wmt.corpus.text import STDIN

_METADATA = ("src", "docid", "genre", "domain", "origlang")


@dataclass(frozen=True)
class NamedSet:
    """The plain-text files of one test set in one direction."""

    source: Path
    references: dict[str, Path]  # by translator
    usual: list[str]  # the translators that sacreBLEU scores against
    systems: dict[str, Path]
    origins: Path | None


def is_file(name: str) -> bool:
    """Tell a file from the name of a test set, and refuse what is neither. A file wins."""
    path = Path(name)
    if path == STDIN or (path.exists() and not path.is_dir()):
        return True
    from sacrebleu.dataset import DATASETS

    if name in DATASETS:
        return False
    if path.is_dir():
        raise UserError(f"{name} is a folder. Name the files in it.")
    nearest = difflib.get_close_matches(name.lower(), DATASETS, n=1, cutoff=0.8)
    hint = f"Did you mean the test set '{nearest[0]}'?" if nearest else "Check the path."
    raise UserError(f"{name}: file not found. {hint}")


def fetch(name: str, pair: tuple[str, str] | None) -> NamedSet:
    """Find a test set's files, downloading them if need be."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.utils import SACREBLEU_DIR

    dataset: Any = DATASETS[name]
    if pair is None:
        raise UserError(f"The test set {name} needs --pair. Choose from: {', '.join(dataset.langpairs)}.")
    direction = "-".join(pair)
    if direction not in dataset.langpairs:
        direction = "-".join(map(language_of, pair))
    if direction not in dataset.langpairs:
        raise UserError(f"The test set {name} has no {direction}. {suggest('', dataset.langpairs)}")
    try:
        files = dict(zip(dataset.fieldnames(direction), map(Path, dataset.get_files(direction)), strict=True))
        usual = set(map(Path, dataset.get_reference_files(direction)))
    except (Exception, SystemExit) as error:  # sacreBLEU exits on a bad checksum or certificate
        reason = "a bad checksum or certificate" if isinstance(error, SystemExit) else error
        folder = Path(SACREBLEU_DIR, name)
        raise UserError(
            f"Could not get the test set {name} ({reason}). Check the network, delete {folder} and try "
            "again; or copy that folder from a machine that has it."
        ) from error
    fields = [field for field in files if field.partition(":")[0] == "ref"]
    references = {field.partition(":")[2]: files[field] for field in sorted(fields)}
    return NamedSet(
        source=files["src"],
        references=references,
        usual=[translator for translator, path in references.items() if path in usual],
        systems={field: path for field, path in files.items() if field not in (*_METADATA, *fields)},
        origins=files.get("origlang"),
    )
