"""Read the weight files of safetensors, PyTorch and CTranslate2 with NumPy alone, as float32 tensors."""

import io
import pickle
import struct
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import safetensors

from marian_wmt.core.arrays import Floats32
from marian_wmt.core.errors import UserError

_SAFETENSORS_TYPES = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}
_TORCH_TYPES = {
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
}
_CTRANSLATE2_TYPES = ("float32", "int8", "int16", "int32", "float16", "bfloat16")
_DAMAGE = (
    *(safetensors.SafetensorError, pickle.UnpicklingError, zipfile.BadZipFile, struct.error),
    *(AttributeError, EOFError, LookupError, OverflowError, TypeError, ValueError),
)


def read_tensors(path: Path) -> dict[str, Floats32]:
    """Read a `.safetensors` file, CTranslate2's `model.bin`, or any other file as PyTorch's."""
    reader = _safetensors if path.suffix == ".safetensors" else _torch
    try:
        return _ctranslate2(path) if path.name == "model.bin" else reader(path)
    except _DAMAGE as error:
        with path.open("rb") as file:
            if file.read(24).startswith(b"version https://git-lfs"):
                raise UserError(f"{path} only points to the weights. Run `git lfs pull` there.") from error
        raise UserError(
            f"{path} is damaged, or holds more than plain weights ({error}). Copy or download it again."
        ) from error


def _floats(data: bytes, kind: str) -> Floats32:
    if kind == "bfloat16":  # the upper half of a float32, for which NumPy has no type
        return np.frombuffer(np.frombuffer(data, "uint16").astype("uint32") << 16, np.float32)
    return np.frombuffer(data, kind).astype(np.float32, copy=False)


def _safetensors(path: Path) -> dict[str, Floats32]:
    return {
        name: _floats(tensor["data"], _SAFETENSORS_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
        for name, tensor in safetensors.deserialize(path.read_bytes())  # type: ignore[no-untyped-call]
    }


class _StorageView(NamedTuple):
    """A PyTorch tensor, as a view into a storage that lies elsewhere in the file."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _WeightsUnpickler(pickle.Unpickler):
    """Unpickles a dictionary of tensors and nothing else, so that a model's file cannot run code."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.storage_types: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name in _TORCH_TYPES:
            return _TORCH_TYPES[name]
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch._utils._rebuild_tensor_v2": lambda *view: _StorageView(*view[:4]),
            "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
        }
        if f"{module}.{name}" not in known:
            raise pickle.UnpicklingError(f"it calls {module}.{name}")
        return known[f"{module}.{name}"]

    def persistent_load(self, storage: Any) -> Any:
        _, kind, key, *_ = storage
        self.storage_types[key] = kind
        return key


def _torch(path: Path) -> dict[str, Floats32]:
    views, storages = _torch_archive(path) if zipfile.is_zipfile(path) else _torch_stream(path)
    return {
        name: np.ndarray(shape, "float32", storages[storage], 4 * offset, [4 * step for step in strides])
        for name, (storage, offset, shape, strides) in views.items()
    }


def _torch_archive(path: Path) -> tuple[dict[str, _StorageView], dict[str, Floats32]]:
    """Read the format since PyTorch 1.6: a zip with one folder, of a pickle and a file for each storage."""
    with zipfile.ZipFile(path) as archive:
        top = archive.namelist()[0].partition("/")[0]
        reader = _WeightsUnpickler(io.BytesIO(archive.read(f"{top}/data.pkl")))
        views, types = reader.load(), reader.storage_types
        return views, {key: _floats(archive.read(f"{top}/data/{key}"), types[key]) for key in types}


def _torch_stream(path: Path) -> tuple[dict[str, _StorageView], dict[str, Floats32]]:
    """Read the older format, which most OPUS-MT models have: five pickles, and then the storages."""
    with path.open("rb") as file:
        readers = [_WeightsUnpickler(file) for _ in range(5)]
        *_, views, keys = [reader.load() for reader in readers]
        storages = {}
        for key in keys:
            kind, (count,) = readers[3].storage_types[key], _unpack("<q", file)
            size = count * np.dtype(kind.removeprefix("b")).itemsize
            storages[key] = _floats(file.read(min(size, path.stat().st_size)), kind)
        return views, storages


def _ctranslate2(path: Path) -> dict[str, Floats32]:
    """Read a model's variables and then their aliases, and undo any quantisation."""
    with path.open("rb") as file:

        def text() -> str:
            return file.read(*_unpack("<H", file))[:-1].decode()

        if (version := _unpack("<I", file)[0]) not in (4, 5, 6):
            raise ValueError(f"its format is {version}, not 4, 5 or 6")
        text()  # the name of the specification, which its revision follows
        named = {}
        for _ in range(_unpack("<2I", file)[1]):
            name = text()
            *shape, kind, size = _unpack(f"<{_unpack('B', file)[0]}IBI", file)
            named[name] = _floats(file.read(size), _CTRANSLATE2_TYPES[kind]).reshape(shape)
        for _ in range(*_unpack("<I", file)):
            alias = text()
            named[alias] = named[text()]
    for name in [name for name in named if name.endswith("/weight_scale")]:
        named[name.removesuffix("_scale")] = named[name.removesuffix("_scale")] / named.pop(name)[..., None]
    return named


def _unpack(layout: str, file: IO[bytes]) -> tuple[Any, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
