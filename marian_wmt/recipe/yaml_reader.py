"""Read YAML as its writer meant it: `no` is Norwegian, `3e-4` is a number, and a repeated key is an error."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.text import read_lines
from marian_wmt.recipe.catalog import RECIPES
from marian_wmt.recipe.tree import Tree

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LAYOUT = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)
"""The spaces that YAML's syntax needs. Text copied from a web page has no-break ones there."""


def read_file(path: Path) -> Tree:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 20} MB, so it is no recipe. Name a YAML file.")
    # The loader in C is ten times as fast, but deep nesting would overflow its stack.
    loader = yaml.CBaseLoader if path.is_relative_to(RECIPES) and yaml.__with_libyaml__ else yaml.BaseLoader
    text = _LAYOUT.sub(lambda spaces: " " * len(spaces[0]), "\n".join(read_lines(path)))
    return _Reader(lambda line: f"{path}, line {line}").read(text, loader)


def read_value(text: str, place: str) -> Tree:
    """Read the value of a `--set`. Only brackets and quotes make it more than one plain value."""
    if text.startswith(("[", "{", "'", '"')):
        return _Reader(lambda line: place).read(text)
    return Tree(place, _scalar(text))


def _scalar(text: str) -> Any:
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


class _Reader:
    def __init__(self, place: Callable[[int], str]) -> None:
        self._place = place
        self._values = 0

    def read(self, text: str, loader: Any = yaml.BaseLoader) -> Tree:
        try:
            node = yaml.compose(text, loader)
        except yaml.MarkedYAMLError as error:
            place = self._place(error.problem_mark.line + 1 if error.problem_mark else 1)
            raise UserError(f"{place}: not valid YAML: {error.problem}. Check indents and quotes.") from None
        except yaml.reader.ReaderError as error:
            place = self._place(text.count("\n", 0, error.position) + 1)
            raise UserError(f"{place}: a control character. Save the file as plain UTF-8.") from None
        except RecursionError:
            raise UserError(f"{self._place(1)}: nested over {MAX_DEPTH} deep. Flatten it.") from None
        return self._tree(node, node, 0) if node else Tree(self._place(1))

    def _tree(self, node: yaml.Node, label: yaml.Node, depth: int) -> Tree:
        place = self._place(label.start_mark.line + 1)
        self._values += 1
        if depth > MAX_DEPTH or self._values > MAX_VALUES:
            raise UserError(f"{place}: over {MAX_DEPTH} levels or {MAX_VALUES:,} values. Use fewer aliases.")
        if isinstance(node, yaml.ScalarNode):
            return Tree(place, node.value if node.style else _scalar(node.value))
        if isinstance(node, yaml.SequenceNode):
            return Tree(place, [self._tree(item, item, depth + 1).plain() for item in node.value])
        children: dict[str, Tree] = {}
        for key, value in node.value:
            child = self._tree(value, key, depth + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise child.error("a key must be a plain name. Put this one in quotes.")
            if key.value in children:
                raise child.error(f"'{key.value}' is given twice. Remove one.")
            children[key.value] = child
        shared = children.pop("<<", Tree(place))
        return Tree.of(place, shared.entries() | children)
