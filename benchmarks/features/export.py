"""Export untrained models in OPUS-MT's layout, and their MarianMT folders, beside CTranslate2's converters.

Those converters cannot read a model that today's Marian has saved, so the models here have the settings and
the YAML vocabulary of an older one. transformers ships no converter.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from jobs import Bench, Job, Size, script
from texts import untuned
from timing import MARIAN_WMT, Command, measure

from marian_wmt.engine.weights import save_weights
from marian_wmt.model.config import DefaultSearch, write_config
from marian_wmt.model.ensemble import transformer_shapes
from marian_wmt.model.exchange.portable import transformer_options
from marian_wmt.preprocessing.subwords import SentencePiece, learn_subwords

PYTHON = "import sys, marian_wmt; marian_wmt.export(*sys.argv[1:])"
SHAPES = {"a student": (128, (4, 1), 512, 8000), "Base": (512, (6, 6), 2048, 58000)}
"""The width, the depths, the feed-forward width and the size of the vocabulary."""
OLDER_SETTINGS = {
    "tied-embeddings-all": True,
    "transformer-decoder-autoreg": "self-attention",
    "transformer-no-projection": False,
    "transformer-guided-alignment-layer": "last",
}


def opus_mt(folder: Path, width: int, depths: tuple[int, int], hidden: int, size: int) -> Path:
    folder.mkdir()
    for name, lines in zip(("source", "target"), zip(*untuned()[:500], strict=True), strict=True):
        (folder / f"{name}.spm").write_bytes(learn_subwords(lines, 1000, 1000, [], False, 1))
    pieces = [piece for path in folder.glob("*.spm") for piece in SentencePiece(path).pieces()]
    tokens = list(dict.fromkeys([*pieces, *(f"▁w{number}" for number in range(size))]))[:size]
    ids = {token: index for index, token in enumerate(tokens)}
    (folder / "vocab.yml").write_text(
        yaml.dump(ids, Dumper=yaml.CDumper, allow_unicode=True, sort_keys=False)
    )
    options = transformer_options(width, depths, [hidden] * 2, [8] * 2, "swish") | OLDER_SETTINGS
    normal = np.random.default_rng(1).standard_normal
    shapes = transformer_shapes(options, size, size)
    save_weights(
        folder / "opus.npz", options, {name: normal(shape, "float32") for name, shape in shapes.items()}
    )
    write_config(folder, ["opus.npz"], ["vocab.yml"] * 2, DefaultSearch())
    return folder


def converter(kind: str, option: str, model: Path) -> dict[str, Command]:
    name = f"ct2-{kind}-converter"
    output = ["--output_dir", model.with_name("peer"), "--force", "--quantization", "int8"]
    return {name: [Path(sys.executable).with_name(name), option, model, *output]}


def jobs(bench: Bench) -> Iterator[Job]:
    out = bench.out / "export"
    uncached: Command = ["env", f"XDG_CACHE_HOME={bench.out}"]  # so that every run imports the model afresh
    for name, shape in list(SHAPES.items())[: 2 if bench.scale >= 1 else 1]:
        size = Size(1, is_small=name != "Base", with_peer=True)
        opus, hugging_face = opus_mt(bench.folder / "opus", *shape), bench.folder / "hugging face"
        measure(script(PYTHON, opus, "transformers", hugging_face))
        for layout, model, library, peers in (
            ("OPUS-MT", opus, "ctranslate2", converter("opus-mt", "--model_dir", opus)),
            ("MarianMT", hugging_face, "ctranslate2", converter("transformers", "--model", hugging_face)),
            ("OPUS-MT", opus, "transformers", {}),
            ("OPUS-MT", opus, "marian", {}),
        ):
            yield Job(
                f"Export {layout} to {library}",
                name,
                size,
                command=[*uncached, MARIAN_WMT, "export", model, "--to", library, "-o", out],
                python=[*uncached, *script(PYTHON, model, library, out)],
                peers=peers,
            )
        shutil.rmtree(opus)
