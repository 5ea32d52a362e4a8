"""An architecture is a mapping of Marian's options: built in, in a file, or written in place."""

from functools import lru_cache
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
        read = _read_built_in if path.parent == catalog.ARCHITECTURES else yaml_reader.read_file
        return resolve(read(path), path.parent, depth + 1)
    if not arch.is_mapping or "extends" not in arch.children:
        return arch
    own = Tree.of(arch.place, {key: tree for key, tree in arch.children.items() if key != "extends"})
    return resolve(arch.get("extends"), folder, depth + 1).merged(own)


_read_built_in = lru_cache(yaml_reader.read_file)
