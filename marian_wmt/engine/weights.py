"""Read and write Marian's weight files. NumPy is imported only for the tensors themselves."""

import re
import struct
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import xxhash
import yaml

from marian_wmt.core.errors import UserError

CONFIG = "special:model.yml"
SINUSOIDS = "sinusoids"
"""Our own key in a model's config, for weights that came with another library's positional encodings."""
PADDING = "padding"
"""An unused tensor that makes a training's weights divide evenly among its devices. Models do not keep it."""
_DAMAGE = (zipfile.BadZipFile, struct.error, yaml.YAMLError, EOFError, KeyError, TypeError, ValueError)


def architecture(path: Path) -> dict[str, Any]:
    """Read the options that fix a model's shape, under Marian's names."""
    with _reading(path):
        text = _binary_config(path) if is_binary(path) else _npz_config(path)
        return dict(yaml.load(text.rstrip(b"\0"), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def is_pre_norm(options: Mapping[str, Any]) -> bool:
    """Whether `options` describe a pre-norm Transformer, which Marian decodes to garbage without an error."""
    norms = {"n", "r"} & set(str(options.get("transformer-preprocess", "")))
    return bool(norms) and "transformer" in options.get("type", "transformer")


def position_encodings(width: int, count: int, sinusoids: str | None = None) -> Any:
    """The positional encodings for the first `count` positions: all sines, then all cosines.

    Marian's slowest frequency is 1e-4, and that of `sinusoids="transformers"` is one step faster.
    """
    import numpy as np

    frequencies = np.geomspace(1, 1e-4, width // 2, endpoint=sinusoids != "transformers")
    angles = np.outer(np.arange(count), frequencies)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype("float32")


def fingerprint(path: Path) -> str:
    """Identify the content of an `.npz` by the checksums that it stores, without reading its tensors."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = sorted((member.filename, member.file_size, member.CRC) for member in archive.infolist())
    return xxhash.xxh3_128_hexdigest(repr(members).encode())


def is_binary(path: Path) -> bool:
    """Whether `path` is the output of `marian convert`, whose tensors only Marian reads."""
    return path.suffix == ".bin"


def _npz_config(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        return archive.read(f"{CONFIG}.npy").partition(b"\n")[2]  # an .npy header ends in a newline


def _binary_config(path: Path) -> bytes:
    """Read a `.bin` model's config. The file holds a count, sizes, names, shapes, padding, and then data."""
    with path.open("rb") as file:
        version, count = struct.unpack("<2Q", file.read(16))
        if version != 1:
            raise ValueError("unknown format")
        sizes = [struct.unpack("<4Q", file.read(32)) for _ in range(count)]
        position = [file.read(name).rstrip(b"\0") for name, *_ in sizes].index(CONFIG.encode())
        file.seek(4 * sum(axes for _, _, axes, _ in sizes), 1)
        (padding,) = struct.unpack("<Q", file.read(8))
        data = [size for *_, size in sizes]
        if file.tell() + padding + sum(data) > path.stat().st_size:
            raise ValueError("cut short")
        file.seek(padding + sum(data[:position]), 1)
        return file.read(data[position])


def check_weights(path: Path) -> None:
    """Read all of an `.npz`, and raise if it is damaged or has diverged."""
    if not is_binary(path):
        for _ in tensors(path):
            pass


def tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield each tensor with its name, refusing the NaN weights that Marian would decode with."""
    import numpy as np

    with _reading(path), path.open("rb") as file, np.load(file) as archive:
        for name in archive.files:
            if name.startswith("special:") or name == PADDING:
                continue
            tensor = archive[name]
            if not np.isfinite(tensor).all():
                raise UserError(
                    f"{path}: the weights of {name} are not numbers, so its training diverged. "
                    "Use an earlier checkpoint, or train again with a lower learning rate."
                )
            yield name, tensor


def save_weights(path: Path, options: Mapping[str, Any], named: Mapping[str, Any]) -> None:
    """Write an `.npz` as Marian needs it: uncompressed, in float32 and C order, with its config inside."""
    import numpy as np

    arrays: dict[str, Any] = {name: np.ascontiguousarray(tensor, "float32") for name, tensor in named.items()}
    arrays[CONFIG] = np.frombuffer(yaml.safe_dump(dict(options)).encode() + b"\0", "int8")
    with path.open("wb") as file:
        np.savez(file, **arrays)


def tensor_shape(file: IO[bytes]) -> tuple[int, ...]:
    """Read the shape in the header of an `.npy` file. Importing NumPy would take longer than all of them."""
    shape = re.search(rb"'shape': ?\(([\d, ]*)\)", file.read(256))
    if not shape:
        raise ValueError("not a tensor")
    return tuple(map(int, shape[1].replace(b",", b" ").split()))


def tensor_sizes(path: Path) -> list[int]:
    """The size of every tensor that Marian loads from `path`, the padding included."""
    import numpy as np

    with _reading(path), np.load(path) as archive:
        return [archive[name].size for name in archive.files if not name.startswith("special:")]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UserError(
            f"{path} is damaged, or is not a Marian model ({error}). Copy or download it again."
        ) from error
