"""An architecture is a mapping of Marian's options: built in, in a file, or written in place."""

from pathlib import Path

from marian_wmt.recipe import catalog, yaml_reader
from marian_wmt.recipe.tree import Tree

MAX_DEPTH = 20


def resolve(arch: Tree, folder: Path = Path(), depth: int = 0) -> Tree:
    """Read `arch` if it is a name, and lay it over the architecture that it `extends`."""
    if depth > MAX_DEPTH:
        raise arch.error("this architecture ends up extending itself. Remove one `extends`.")
    if isinstance(name := arch.value, str):
        with arch.blamed():
            path = catalog.locate(
                str(folder.absolute() / name) if depth and catalog.is_path(name) else name,
                catalog.ARCHITECTURES,
            )
        return resolve(yaml_reader.read_file(path), path.parent, depth + 1)
    if not arch.is_mapping or "extends" not in arch.children:
        return arch
    own = Tree.of(arch.place, {key: tree for key, tree in arch.children.items() if key != "extends"})
    return resolve(arch.get("extends"), folder, depth + 1).merged(own)
