"""Translate lines spliced from Multi30k's test set, beside Marian's decoder with its best options.

The step runs by itself, without the start of `recipe run`. To time a student, name it with --model.
"""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path

import numpy as np
import yaml
from jobs import CORES, Bench, Job, Size, script
from texts import DATA, Pairs, spliced
from timing import MARIAN_WMT, Command, measure

from marian_wmt.core.manifest import Manifest
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine.weights import architecture, save_weights, tensors
from marian_wmt.model.codec import Codec
from marian_wmt.model.folder import WEIGHTS_FILE, ModelFolder, copy_model
from marian_wmt.preprocessing.chain import write_tokens

PYTHON = """
import sys, marian_wmt
print(*marian_wmt.load(sys.argv[1]).translate(open(sys.argv[2]).read().splitlines()), sep="\\n")
"""
STEP = """
import sys
from pathlib import Path
from marian_wmt.core.hardware import Hardware
from marian_wmt.core.progress import ProgressWriter
from marian_wmt.core.step import Job
from marian_wmt.steps.artifacts import Mono, System
from marian_wmt.steps.decoding.translate import Translate
folder, out = map(Path, sys.argv[1:])
out.mkdir()
model, data = System(source="cs", target="en", folder=folder), Mono(languages=("cs",), folder=folder)
Translate(model=model, data=data).run(Job(out, Hardware.visible(), ProgressWriter(out)))
"""


def marian(*arguments: object) -> Command:
    """The wheel's Marian without the `pymarian` command's slow imports."""
    return script("import sys, _pymarian; sys.exit(_pymarian.main(sys.argv[1:]))", *arguments)


def shortlist(codecs: tuple[Codec, Codec], pairs: Pairs, vocabularies: list[Path], folder: Path) -> Path:
    """A binary lexical shortlist: the 50 commonest pieces, and the 50 best by Dice for each source piece."""
    sides = [codec.encode(lines) for codec, lines in zip(codecs, zip(*pairs, strict=True), strict=True)]
    sources, targets = (Counter(chain.from_iterable(map(set, side))) for side in sides)
    together = Counter(chain.from_iterable(map(product, *(map(set, side) for side in sides))))
    rows = (
        f"{codecs[1].tokens[target]} {codecs[0].tokens[source]} {count / (sources[source] + targets[target])}"
        for (source, target), count in together.items()
    )
    write_lines(folder / "lex.txt", rows)
    table = ["--shortlist", folder / "lex.txt", 50, 50, 0, "--vocabs", *vocabularies]
    measure(marian("convert", *table, "--dump-shortlist", folder / "lex.bin"))
    return folder / "lex.bin"


class Peer:
    """Marian's decoder with sorted batches, in each way that may be its fastest.

    It gets the source in pieces and gives pieces, so only we spend time on subwords.
    """

    def __init__(self, model: ModelFolder, pairs: Pairs, folder: Path) -> None:
        self._codecs, self._folder = (Codec(model.sides[0]), Codec(model.sides[1])), folder
        self._vocabularies = [folder / "source.txt", folder / "target.txt"]
        for codec, path in zip(self._codecs, self._vocabularies, strict=True):
            write_tokens(path, codec.tokens)
        self._shortlist = shortlist(self._codecs, pairs, self._vocabularies, folder)

    def give(self, lines: list[str]) -> None:
        write_lines(self._folder / "pieces", map(" ".join, self._codecs[0].chain.encode(lines)))

    def commands(self, model: ModelFolder) -> dict[str, Command]:
        options = ["-i", self._folder / "pieces", "--vocabs", *self._vocabularies]
        options += ["--beam-size", model.beam, "--normalize", model.normalize, "--cpu-threads", CORES]
        options += ["--mini-batch", 32, "--maxi-batch", 100, "--maxi-batch-sort", "src", "--workspace", 256]
        options += ["--max-length-factor", model.length_factor, "--quiet", "--quiet-translation"]
        packed = "packed8avx512" if "avx512bw" in Path("/proc/cpuinfo").read_text() else "packed8avx2"
        commands = {}
        for kind in ("intgemm8", packed):
            files = [self._folder / f"{kind}.{number}.bin" for number in range(len(model.checkpoints))]
            for checkpoint, file in zip(model.checkpoints, files, strict=True):
                measure(marian("convert", "-f", checkpoint, "-t", file, "-g", kind))
            commands[f"Marian, {kind}"] = plain = marian("decode", "--models", *files, *options)
            commands[f"Marian, {kind}, shortlist"] = [*plain, "--shortlist", self._shortlist, "false"]
        return commands

    def fastest(self, model: ModelFolder, trial: list[str]) -> dict[str, Command]:
        self.give(trial)
        return dict([min(self.commands(model).items(), key=lambda peer: measure(peer[1]).cpu)])


def translating(
    bench: Bench, name: str, model: ModelFolder, peer: Peer, lines: list[str], sizes: list[Size], whole: bool
) -> Iterator[Job]:
    """Marian's fastest way is chosen on a trial. Unless `whole`, our only interface is the command."""
    folder, source, path = bench.folder, bench.folder / "source", model.config.parent.resolve()
    (folder / "model").unlink(missing_ok=True)
    (folder / "model").symlink_to(path)
    peers = peer.fastest(model, lines[: sizes[-1].count // 20 + 1])
    measure([MARIAN_WMT, "translate", path, folder / "pieces"])  # converts the model, as Marian's was
    for size in sizes:
        peer.give(lines[: size.count])
        for file in (source, folder / "cs.gz"):
            write_lines(file, lines[: size.count])
        Manifest("source", "read", {}, "", {}, {}, 0, 0, "", "", {"lines": size.count}).write(folder)
        yield Job(
            name,
            f"{size.count:,} lines",
            size,
            command=[MARIAN_WMT, "translate", path, source],
            step=script(STEP, folder, bench.out) if whole else None,
            python=script(PYTHON, path, source) if whole else None,
            peers=peers,
        )


def variant(model: ModelFolder, folder: Path, highway: bool = False, **settings: object) -> ModelFolder:
    """Copy a model with other settings. Highway gates that stay half open do not change its translations."""
    copy = copy_model(model, folder)
    if highway:
        options, named = architecture(copy.checkpoints[0]), dict(tensors(copy.checkpoints[0]))
        width = options["dim-emb"]
        for scope in [name.removesuffix("_ln_bias") for name in named if name.endswith("_ln_bias")]:
            named |= {f"{scope}_Wh": np.eye(width) * 1e-9, f"{scope}_bh": np.zeros((1, width))}
        save_weights(copy.checkpoints[0], options | {"transformer-postprocess": "dhn"}, named)
    copy.config.write_text(yaml.safe_dump(yaml.safe_load(copy.config.read_bytes()) | settings))
    return ModelFolder.open(folder)


def jobs(bench: Bench) -> Iterator[Job]:
    if not bench.model:
        raise RuntimeError("Name a Czech-English model with --model.")
    model, folder, data = ModelFolder.open(bench.model), bench.folder, DATA / "multi30k"
    small, large = bench.sizes(100, 1000)
    sizes = [small, Size(bench.scaled(1000), is_small=True, with_peer=True), large]
    lines = spliced(read_lines(data / "test.cs.gz"), large.count, random.Random(1))
    training = zip(read_lines(data / "train.cs.gz"), read_lines(data / "train.en.gz"), strict=True)
    peer = Peer(model, list(training), folder)
    yield from translating(bench, "Translate", model, peer, lines, sizes, whole=True)
    variants = {
        "Translate greedily": {"beam-size": 1},
        "Translate with Highway": {"highway": True},
        "Translate with an ensemble of two": {"models": [WEIGHTS_FILE] * 2},
    }
    for name, settings in variants.items():
        changed = variant(model, folder / name, **settings)
        yield from translating(bench, name, changed, peer, lines, sizes[1:], whole=False)
