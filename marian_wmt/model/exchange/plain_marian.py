"""Write a model for Marian's own decoder, which takes raw text only if its vocabularies are `.spm` files."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from marian_wmt.engine.decoding import END
from marian_wmt.engine.weights import check_weights
from marian_wmt.model.config import write_config
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.exchange.library_files import SUBWORD_FILES
from marian_wmt.model.exchange.portable import PortableModel
from marian_wmt.model.folder import checkpoint_names
from marian_wmt.model.record import ModelRecord
from marian_wmt.preprocessing.subwords import SPACE

_CONTROL, _USER_DEFINED, _UNUSED = "CONTROL", "USER_DEFINED", "UNUSED"
"""SentencePiece's types for a piece that is never text, one always kept whole, and one only decoded."""


class MarianExport:
    """Gives a model the ids of its SentencePiece models, after adding to those the tokens that they lack."""

    def __init__(self, ensemble: ModelEnsemble, record: ModelRecord) -> None:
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
            self._subwords.append(_with_pieces(codec.chain.side.subwords, added))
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


def _with_pieces(subwords: Path, pieces: Mapping[str, str]) -> bytes:
    """Return a SentencePiece model with more pieces, of the given types. They get the next ids."""
    if not pieces:
        return subwords.read_bytes()
    from sentencepiece import sentencepiece_model_pb2

    model = sentencepiece_model_pb2.ModelProto.FromString(subwords.read_bytes())  # type: ignore[attr-defined]
    for piece, kind in pieces.items():
        model.pieces.add(piece=piece, type=kind, score=-1e9 if kind == _UNUSED else 0)
    return bytes(model.SerializeToString())
