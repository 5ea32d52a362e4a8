"""Test sets that sacreBLEU knows by name. They are downloaded once, into $SACREBLEU or ~/.sacrebleu."""

import difflib
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

from marian_wmt.core.downloads import download, locked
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
    documents: Path | None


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


def direction_of(name: str, pair: tuple[str, str] | None) -> str:
    """How a set spells `pair`, refusing a set or a direction that does not exist."""
    from sacrebleu.dataset import DATASETS

    if name not in DATASETS:
        raise UserError(f"sacreBLEU has no test set '{name}'. {suggest(name, DATASETS)}")
    directions = DATASETS[name].langpairs
    if pair is None:
        raise UserError(f"The test set {name} needs --pair. Choose from: {', '.join(directions)}.")
    for direction in ("-".join(pair), "-".join(map(language_of, pair))):
        if direction in directions:
            return direction
    raise UserError(f"The test set {name} has no {direction}. {suggest('', directions)}")


def fetch(name: str, pair: tuple[str, str] | None) -> NamedSet:
    """Find a test set's files, downloading them if need be."""
    from sacrebleu.dataset import DATASETS

    direction = direction_of(name, pair)
    dataset: Any = DATASETS[name]
    try:
        if not Path(dataset._get_txt_file_path(direction, "src")).exists():
            _unpack(dataset, direction)
        files = dict(zip(dataset.fieldnames(direction), map(Path, dataset.get_files(direction)), strict=True))
        usual = set(map(Path, dataset.get_reference_files(direction)))
    except UserError:
        raise
    except Exception as error:  # whatever a damaged archive makes of sacreBLEU's readers
        raise UserError(
            f"Could not read the test set {name} ({error}). Delete {dataset._outdir} and try again."
        ) from error
    fields = [field for field in files if field.partition(":")[0] == "ref"]
    references = {field.partition(":")[2]: files[field] for field in sorted(fields)}
    return NamedSet(
        source=files["src"],
        references=references,
        usual=[translator for translator, path in references.items() if path in usual],
        systems={field: path for field, path in files.items() if field not in (*_METADATA, *fields)},
        origins=files.get("origlang"),
        documents=files.get("docid"),
    )


def _unpack(dataset: Any, direction: str) -> None:
    """Put the archives where sacreBLEU looks for them, since its own downloads cannot resume."""
    from sacrebleu.utils import extract_tarball

    folder = Path(dataset._rawdir)
    with locked(folder):
        for url, md5 in zip(dataset.data, dataset.md5 or repeat(None), strict=False):
            archive = download(url, folder / dataset._get_tarball_filename(url), md5 and f"md5:{md5}")
            extract_tarball(str(archive), str(folder))  # type: ignore[no-untyped-call]
        dataset.process_to_text(direction)
