"""Open a folder of transformers or CTranslate2, by converting it once into a Marian folder in the cache."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import xxhash

from marian_wmt.core.downloads import making
from marian_wmt.core.errors import UserError
from marian_wmt.core.files import digest, remove
from marian_wmt.engine.cache import conversions_folder
from marian_wmt.engine.weights import fingerprint
from marian_wmt.model.config import CONFIG_FILE, write_config
from marian_wmt.model.exchange.generation import warn_of_unfollowed
from marian_wmt.model.exchange.library_files import (
    CTRANSLATE2_WEIGHTS,
    SUBWORD_FILES,
    model_files,
    weight_files,
)
from marian_wmt.model.folder import WEIGHTS_FILE, ModelFolder
from marian_wmt.model.record import ModelRecord
from marian_wmt.preprocessing.chain import read_tokens, write_tokens
from marian_wmt.preprocessing.subwords import SentencePiece

IMPORT = 2
"""Raise this when a reader changes, so that older entries in the cache are not used."""


def open_converted(folder: Path, read: Callable[[Path], ModelFolder]) -> tuple[ModelFolder, tuple[Path, ...]]:
    """Return what `read` makes of the conversion's `decoder.yml`, and the files that were converted."""
    originals = model_files(folder)
    warn_of_unfollowed(folder)
    identity = IMPORT, [(path.name, digest(path)) for path in originals], ModelRecord.read(folder).layers
    entry = conversions_folder() / f"imported-{xxhash.xxh3_128_hexdigest(repr(identity).encode())}"
    with suppress(OSError):
        os.utime(entry)  # entries that are not used expire
    with suppress(OSError, UserError):
        return _whole(read(entry / CONFIG_FILE)), originals
    with ExitStack() as lock:
        try:
            lock.enter_context(making(entry))
        except OSError:  # compute nodes often have a read-only home
            entry = Path(tempfile.mkdtemp(prefix="marian-wmt-")) / entry.name
            atexit.register(remove, entry.parent)
        with suppress(OSError, UserError):  # another process has made it meanwhile
            return _whole(read(entry / CONFIG_FILE)), originals
        with tempfile.TemporaryDirectory(prefix="partial-", dir=entry.parent) as partial:
            _convert(folder, Path(partial, entry.name))
            remove(entry)
            Path(partial, entry.name).rename(entry)
    return read(entry / CONFIG_FILE), originals


def _whole(model: ModelFolder) -> ModelFolder:
    if model.target_pieces is None:
        raise UserError(f"{model.checkpoints[0]} has changed since it was converted.")
    return model


def _convert(folder: Path, entry: Path) -> None:
    """Write the model of `folder` into `entry`, in OPUS-MT's layout."""
    from marian_wmt.model.exchange import ct2, hugging_face
    from marian_wmt.model.exchange.portable import Unconvertible
    from marian_wmt.model.exchange.tensor_files import read_tensors

    for name in SUBWORD_FILES:
        SentencePiece(folder / name)
    weights = weight_files(folder)
    reader = ct2.read if weights[0].name == CTRANSLATE2_WEIGHTS else hugging_face.read
    named = {name: tensor for path in weights for name, tensor in read_tensors(path).items()}
    try:
        network, search, record = reader(folder, named)
    except Unconvertible as error:
        raise UserError(
            f"{folder} has {error}, which Marian cannot compute. Translate with its own library; to train "
            "on what it knows, use its translations as parallel text."
        ) from error
    except (LookupError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"The files of {folder} do not fit together ({cause}). Copy or download the whole folder again."
        ) from error
    entry.mkdir()
    network.save(entry / WEIGHTS_FILE)
    joint = network.tokens[0] == network.tokens[1]
    names = ["joint.vocab"] * 2 if joint else ["source.vocab", "target.vocab"]
    for name, tokens, subwords in zip(names, network.tokens, SUBWORD_FILES, strict=True):
        write_tokens(entry / name, tokens)
        shutil.copyfile(folder / subwords, entry / subwords)
    write_config(entry, [WEIGHTS_FILE], names, search)
    pieces = read_tokens(entry / names[1])  # no shortlist, since the library that it came from has none
    record = replace(record, weights=fingerprint(entry / WEIGHTS_FILE), target_pieces=pieces)
    record.with_hashes(entry / names[0], [entry / name for name in (*names, *SUBWORD_FILES)]).write(entry)
