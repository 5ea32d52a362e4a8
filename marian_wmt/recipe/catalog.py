"""Find and read the YAML files of recipes, architectures and profiles, built in or the user's own.

YAML is read as its writer meant it: `no` is Norwegian, `3e-4` is a number, and a repeated key is an error.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from marian_wmt.core.errors import UserError, suggest
from marian_wmt.corpus.text import read_lines
from marian_wmt.recipe.tree import Tree

_PACKAGE = Path(__file__).resolve().parents[1]
RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"
"""A wheel holds the recipes inside the package, and a checkout beside it."""
ARCHITECTURES = RECIPES / "architectures"
PROFILES = RECIPES / "profiles"
MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_CHARACTERS = 4_000_000
MERGE = "<<"

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_LAYOUT = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)
"""The spaces that YAML's syntax needs. Text copied from a web page has no-break ones there."""


def built_in(shelf: Path) -> dict[str, Path]:
    """List by name the files in RECIPES, ARCHITECTURES or PROFILES."""
    return {path.stem: path for path in sorted(shelf.glob("*.yml"))}


def is_path(name: str) -> bool:
    """Tell a file's path from the name of something built in."""
    return "/" in name or name.lower().endswith((".yml", ".yaml"))


def locate(name: str, shelf: Path) -> Path:
    """Return the file at the path `name`, or else the built-in file of that name in `shelf`."""
    if is_path(name):
        if not Path(name).is_file():
            raise UserError(f"{name}: file not found. Check the path.")
        return Path(name)
    known = built_in(shelf)
    if name.lower() not in known:
        noun = shelf.name.removesuffix("s")
        raise UserError(f"there is no built-in {noun} '{name}'. {suggest(name, known)} Or name a .yml file.")
    return known[name.lower()]


class SizeLimit:
    """Counts the values of a recipe as its aliases, variables or loops are expanded, and refuses too many."""

    def __init__(self, advice: str, max_values: int = MAX_VALUES) -> None:
        self._advice, self._max_values = advice, max_values
        self._values = self._characters = 0

    def count(self, value: object, place: str, depth: int) -> None:
        """Add one value or key, which lies `depth` levels deep."""
        self._values += 1
        self._characters += len(value) if isinstance(value, str) else 0
        if depth > MAX_DEPTH or self._values > self._max_values or self._characters > MAX_CHARACTERS:
            raise UserError(
                f"{place}: written out in full, this has over {MAX_DEPTH} levels, {self._max_values:,} "
                f"values or {MAX_CHARACTERS:,} characters. {self._advice}"
            )


def read_file(path: Path) -> Tree:
    """Read a YAML file. Each value remembers its line and the file's folder."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 20} MB, so it is no recipe. Name a YAML file.")
    # The loader in C is ten times as fast, but deep nesting would overflow its stack.
    loader = yaml.CBaseLoader if path.is_relative_to(RECIPES) and yaml.__with_libyaml__ else yaml.BaseLoader
    text = _LAYOUT.sub(lambda spaces: " " * len(spaces[0]), "\n".join(read_lines(path)))
    return _Reader(lambda line: f"{path}, line {line}", path.absolute().parent).read(text, loader)


def read_value(text: str, place: str) -> Tree:
    """Read the value of a `--set`. Only brackets and quotes make it more than one plain value."""
    if text.startswith(("[", "{", "'", '"')):
        return _Reader(lambda line: place).read(text)
    return Tree(place, plain_scalar(text))


def plain_scalar(text: str) -> Any:
    """Read a value that has no quotes: a number, true, false, null, or else the text itself."""
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


class _Reader:
    """Turns PyYAML's nodes into a tree. `place` words a line number for messages."""

    def __init__(self, place: Callable[[int], str], folder: Path | None = None) -> None:
        self._place, self._folder = place, folder
        self._limit = SizeLimit("Use fewer aliases.")

    def read(self, text: str, loader: Any = yaml.BaseLoader) -> Tree:
        """Parse `text`, which holds one YAML document."""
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
        self._limit.count(node.value, place, depth)
        if isinstance(node, yaml.ScalarNode):
            return Tree(place, node.value if node.style else plain_scalar(node.value), folder=self._folder)
        if isinstance(node, yaml.SequenceNode):
            items = [self._tree(item, item, depth + 1).plain() for item in node.value]
            return Tree(place, items, folder=self._folder)
        children: dict[str, Tree] = {}
        for key, value in node.value:
            child = self._tree(value, key, depth + 1)
            if not isinstance(key, yaml.ScalarNode):
                raise child.error("a key must be a plain name. Put this one in quotes.")
            if key.value in children:
                raise child.error(f"'{key.value}' is given twice. Remove one.")
            self._limit.count(key.value, place, depth)
            children[key.value] = child
        if MERGE in children and not str(children[MERGE].value).startswith("$"):  # a variable is merged later
            children = children.pop(MERGE).entries() | children
        return Tree.of(place, children)
