"""Read the token lists that Marian accepts: YAML or JSON maps, or one token per line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import read_raw_lines

_ENTRY = re.compile(r"(.*?) *: +([0-9]+) *", re.DOTALL)


def read_tokens(path: Path) -> list[str]:
    """The tokens of a vocabulary, in the order of their ids."""
    lines = [line.decode(errors="replace") for line in read_raw_lines(path)]  # Marian mangles U+007F
    if path.suffix not in (".yml", ".yaml", ".json"):
        return "\n".join(lines).rstrip("\n").split("\n")
    try:
        is_json = "".join(lines[:1]).startswith("{")
        entries = json.loads("\n".join(lines)).items() if is_json else _yaml_entries(lines)
        tokens = {index: token for token, index in entries}
        return [tokens[index] for index in range(len(tokens))]
    except KeyError as error:
        raise UserError(f"{path}: no token has the id {error}. Copy or download it again.") from error
    except (TypeError, ValueError) as error:
        raise UserError(f"{path} is not a Marian vocabulary ({error}). Copy or download it again.") from error


def _yaml_entries(lines: list[str]) -> Iterator[tuple[str, int]]:
    """Split the map by hand: PyYAML takes seconds, and refuses characters that Marian leaves unquoted."""
    key = ""
    for number, line in enumerate(lines, 1):
        if line.startswith("? "):  # a long key stands on a line of its own
            key = line[2:]
        elif entry := _ENTRY.fullmatch(key + line):
            yield _unquoted(entry[1], number), int(entry[2])
            key = ""
        elif line.strip() not in ("", "---", "...") and not line.startswith("#"):
            raise ValueError(f"line {number} is not `token: id`")


def _unquoted(key: str, number: int) -> str:
    if not key.startswith(('"', "'")):
        return key
    if key[0] == "'":
        return key[1:-1].replace("''", "'")
    try:
        return str(yaml.load(key, Loader=yaml.BaseLoader)) if "\\" in key else key[1:-1]
    except yaml.YAMLError as error:
        raise ValueError(f"line {number} has a broken escape") from error
