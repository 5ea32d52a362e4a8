"""mtdata's list of data sets, kept in the cache as one small file per group.

mtdata builds the list on import, which takes many seconds and sets up logging, so a child process does it.
"""

import difflib
import json
import os
import subprocess
import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from marian_wmt.core.downloads import cache_folder, locked
from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import read_lines, write_lines

Entry = dict[str, Any]


def folder() -> Path:
    return cache_folder() / "mtdata" / "index"


def check(name: str) -> None:
    """Refuse an id that is known not to exist, or one that cannot be looked up."""
    if folder().exists():
        look_up(name)
    elif not find_spec("mtdata"):
        raise UserError("mtdata ids need mtdata. Install it: pip install 'marian-wmt[mtdata]'.")


def look_up(name: str) -> Entry:
    if not folder().exists():
        _build()
    group = _file(folder(), name)
    lines = list(read_lines(group)) if group.exists() else []
    for line in lines:
        if f'"{name}"' in line:
            return dict(json.loads(line))
    alike = [json.loads(line)["did"] for line in lines if all(code in line for code in name.split("-")[3:])]
    nearest = difflib.get_close_matches(name, alike, n=1)
    hint = f"Did you mean '{nearest[0]}'?" if nearest else "`mtdata list` shows its ids."
    raise UserError(f"mtdata has no '{name}'. {hint} After upgrading mtdata, delete {folder()}.")


def _file(index: Path, name: str) -> Path:
    return index / f"{name.partition('-')[0].lower()}.jsonl.gz"


def _build() -> None:
    with locked(folder()), TemporaryDirectory(dir=folder().parent) as scratch:
        if folder().exists():
            return
        command, environment = [sys.executable, "-c", "import mtdata.index"], os.environ | {"MTDATA": scratch}
        child = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
        if not (listings := list(Path(scratch).glob("*.jsonl"))) or child.returncode:
            reason = child.stderr.strip().rpartition("\n")[2]
            raise UserError(f"mtdata gave no index ({reason}). Run: pip install 'marian-wmt[mtdata]'.")
        (index := Path(scratch, "index")).mkdir()
        groups = defaultdict(list)
        for line in read_lines(listings[0]):
            groups[json.loads(line)["did"].partition("-")[0].lower()].append(line)
        for group, lines in groups.items():
            write_lines(_file(index, group), lines)
        index.rename(folder())
