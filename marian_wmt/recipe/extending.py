"""Read recipes and architectures, each laid over the file that it `extends`."""

from dataclasses import dataclass
from pathlib import Path

from marian_wmt.core.errors import suggest
from marian_wmt.recipe import catalog
from marian_wmt.recipe.tree import Tree
from marian_wmt.recipe.variables import Loops, followers, variables_in

SECTIONS = ("title", "source", "target", "data", "demo", "steps", "unused_steps", "grid", "minutes")
"""The sections that a preset or `--set` can change."""
_ALL_SECTIONS = (*SECTIONS, "settings", "presets", "for_each", "extends")
MAX_ARCHITECTURES = 20


@dataclass(frozen=True)
class RecipeFile:
    """A recipe as it is written, merged with those that it extends."""

    path: Path
    tree: Tree
    variables: set[str]
    """Every variable that any of the files uses, even if a later file overwrites that use."""

    @classmethod
    def read(cls, name: str) -> "RecipeFile":
        """Read the built-in recipe or the file called `name`."""
        return _read(catalog.locate(name, catalog.RECIPES), ())

    @property
    def presets(self) -> dict[str, Tree]:
        """The presets by name."""
        return self.tree.get("presets").entries()


def _read(path: Path, children: tuple[Path, ...]) -> RecipeFile:
    tree = catalog.read_file(path)
    for name, section in tree.entries().items():
        if name not in _ALL_SECTIONS:
            raise section.error(f"a recipe has no section '{name}'. {suggest(name, _ALL_SECTIONS)}")
    extends, loops = tree.get("extends"), tree.get("for_each")
    tree = tree.without("extends", "for_each")
    if loops.entries():
        tree = Loops(loops).unroll(tree, {})
    if extends.plain() is None:
        return RecipeFile(path, tree, variables_in(tree))
    parent_path, children = _locate(extends, catalog.RECIPES), (*children, path.resolve())
    if parent_path.resolve() in children:
        raise extends.error(f"{parent_path} ends up extending itself. Remove one `extends`.")
    parent = _read(parent_path, children)
    _overrule_presets(parent.tree, tree)
    return RecipeFile(path, laid_over(parent.tree, tree), parent.variables | variables_in(tree))


def _overrule_presets(parent: Tree, child: Tree) -> None:
    """Change the presets of `parent` so that they do not undo what `child` writes."""
    presets, own_presets = parent.get("presets").entries(), child.get("presets").entries()
    if "gpu" in own_presets and "medium" not in own_presets:
        presets.pop("medium", None)  # so that a GPU always gets the child's `gpu`, whatever the corpus's size
    settings = set(child.get("settings").entries())
    for name, preset in presets.items():
        changed = settings | set(child.get("presets").get(name).entries())
        dropped = settings | followers(parent.get("settings"), changed)
        entries = preset.entries()
        for key, value in list(entries.items()):
            keys = key.split(".")
            if key in dropped or (keys[0] == "data" and child.at(keys[:2]) and len(keys) > 1):
                del entries[key]
            elif "." in key and (written := child.get("steps").at(key.removeprefix("steps.").split("."))):
                entries[key] = value.merged(written)


def laid_over(below: Tree, above: Tree) -> Tree:
    """Merge two recipes. A step that is given whole replaces one of another kind, or an optional one."""
    for name, step in above.get("steps").entries().items():
        kind, earlier = step.get("do").value, below.get("steps").get(name)
        is_whole = kind is not None and len(step.children) > 1
        if is_whole and (kind != earlier.get("do").value or earlier.get("optional").value):
            below = below.merged(Tree(step.place).under("steps", name))
    return below.merged(above)


def architecture(arch: Tree, depth: int = 0) -> Tree:
    """Return the Marian options of an architecture that is built in, in a file, or written in place."""
    if depth > MAX_ARCHITECTURES:
        raise arch.error("this architecture ends up extending itself. Remove one `extends`.")
    if isinstance(arch.value, str):
        return architecture(catalog.read_file(_locate(arch, catalog.ARCHITECTURES)), depth + 1)
    if "extends" not in arch.children:
        return arch
    return architecture(arch.get("extends"), depth + 1).merged(arch.without("extends"))


def _locate(named: Tree, shelf: Path) -> Path:
    """Find what `named` names. A path is relative to the file in which it is written."""
    name = str(named.plain())
    if named.folder and catalog.is_path(name):
        name = str(named.folder / Path(name).expanduser())
    with named.blamed():
        return catalog.locate(name, shelf)
