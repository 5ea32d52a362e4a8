"""Prove that Marian can train here, which a version number does not."""

import tempfile
from pathlib import Path

from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian import Marian, device_options


def self_test(marian: Marian, hardware: Hardware) -> None:
    """Make two updates of a minute model on `hardware`, raising EngineError if Marian cannot."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "text").write_text("a b\nb a\n" * 64, encoding="utf-8")
        Path(scratch, "vocab").write_text("</s>\n<unk>\na\nb\n", encoding="utf-8")
        options = {
            "type": "transformer",
            "dim-emb": 16,
            "transformer-dim-ffn": 16,
            "train-sets": ["text", "text"],
            "vocabs": ["vocab", "vocab"],
            "after": "2u",
            "sync-sgd": True,
            "workspace": 64,
            **device_options(Hardware(min(hardware.cores, 2), hardware.gpus)),
        }
        with marian.start("train", options, Path(scratch, "config.yml"), hardware):
            pass
