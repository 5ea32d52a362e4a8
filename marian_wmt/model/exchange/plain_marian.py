"""Write a model for Marian's own decoder, which takes raw text only if its vocabularies are `.spm` files."""

import shutil
import struct
from collections.abc import Mapping, Sequence
from pathlib import Path

from marian_wmt.engine.decoding import END
from marian_wmt.engine.weights import check_weights
from marian_wmt.model.config import write_config
from marian_wmt.model.ensemble import Ensemble
from marian_wmt.model.exchange.importing import SUBWORD_FILES
from marian_wmt.model.exchange.portable import PortableModel
from marian_wmt.model.folder import checkpoint_names
from marian_wmt.model.record import ModelRecord
from marian_wmt.preprocessing.subwords import SPACE

_CONTROL, _USER_DEFINED, _UNUSED = 3, 4, 5
"""SentencePiece's types for a piece that is never text, one always kept whole, and one only decoded."""


class MarianExport:
    """Gives a model the ids of its SentencePiece models, after adding to those the tokens that they lack."""

    def __init__(self, ensemble: Ensemble, record: ModelRecord) -> None:
        self._ensemble, self._record = ensemble, record
        source, target = ensemble.source, ensemble.target
        tags = [*record.source_tags, *(tag for tag in source.tags if tag.startswith(">>"))]
        self._aliases = {SPACE + tag: tag for tag in tags if SPACE + tag not in source.tokens}
        hidden = set(target.tags.values())
        wanted = [
            {END: _CONTROL} | dict.fromkeys(self._aliases, _USER_DEFINED),
            {target.tokens[id_]: _CONTROL if id_ in hidden else _UNUSED for id_ in ensemble.shortlist()}
            | {END: _CONTROL},
        ]
        if source is target:
            wanted = [wanted[1] | wanted[0]] * 2
        self._tokens, self._subwords = [], []
        for codec, types in zip((source, target), wanted, strict=True):
            pieces = codec.chain.subwords.pieces()
            known = set(pieces)
            added = {piece: kind for piece, kind in types.items() if piece not in known}
            self._tokens.append([*pieces, *added])
            self._subwords.append(codec.chain.side.subwords.read_bytes() + _serialised(added))
        self.renumbers = self._tokens != [source.tokens, target.tokens]

    def write(self, folder: Path) -> ModelRecord:
        """Write the weights, the SentencePiece models and `decoder.yml`. Return the record for them."""
        ensemble, model = self._ensemble, self._ensemble.first
        names = checkpoint_names(model)
        for checkpoint, name in zip(model.checkpoints, names, strict=True):
            if self.renumbers:
                network = PortableModel.load(checkpoint, (ensemble.source.tokens, ensemble.target.tokens))
                network.renumbered(self._tokens[0], self._tokens[1], self._aliases).save(folder / name)
            else:
                check_weights(checkpoint)
                shutil.copyfile(checkpoint, folder / name)
        files: Sequence[str] = ["vocab.spm"] * 2 if self._subwords[0] == self._subwords[1] else SUBWORD_FILES
        for name, content in zip(files, self._subwords, strict=True):
            (folder / name).write_bytes(content)
        # Without `cpu-threads` Marian aborts where there is no GPU, and with more than 1 it can mix up lines.
        write_config(folder, names, files, model.search, ensemble.weights, {"cpu-threads": 1})
        return self._record.with_hashes(folder / files[0], [folder / name for name in files])


def _serialised(pieces: Mapping[str, int]) -> bytes:
    """Encode pieces and their types in protobuf. Appended to a SentencePiece model, they get the next ids."""
    return b"".join(
        _first_field(
            _first_field(piece.encode()) + struct.pack("<BfBB", 0x15, -1e9 * (kind == _UNUSED), 0x18, kind)
        )
        for piece, kind in pieces.items()
    )


def _first_field(content: bytes) -> bytes:
    """Encode the field number 1 of a protobuf message, which a length in groups of seven bits precedes."""
    header, size = bytearray(b"\x0a"), len(content)
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + content
