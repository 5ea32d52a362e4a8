"""Time `translate` on the CPU beside Marian and a bare CTranslate2 script, each as a whole process.

    python benchmarks/translate.py MODEL SOURCE [REFERENCE] [--lines N]
    python benchmarks/translate.py base SOURCE TARGET [--lines N]

MODEL is a run or model folder. `base` is a Transformer Base with 32,000 pieces from SOURCE and TARGET.
Its weights are untrained and never end a sentence, so it says nothing of quality. For all decoders to do the
same work, each source is cut to 23 pieces and each output ends at 24.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import chain, islice
from pathlib import Path

import numpy as np
import sacrebleu
import sentencepiece
from ctranslate2.converters import MarianConverter
from timing import Command, measure, race

from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.engine.weights import CONFIG
from marian_wmt.preprocessing.subwords import Subwords
from marian_wmt.translation.model import Model, save_model

THREADS = Hardware.visible().cores
BASE_LENGTH = 24
OURS = "marian-wmt translate"
# The wheel's Marian without the `pymarian` command's slow imports.
MARIAN = [sys.executable, "-c", "import sys, _pymarian; sys.exit(_pymarian.main(sys.argv[1:]))"]
API = """
import sys, marian_wmt
model, source, target = sys.argv[1:]
lines = marian_wmt.load(model).translate(open(source).read().splitlines())
open(target, "w").writelines(line + "\\n" for line in lines)
"""


def marian(*arguments: object) -> list[str]:
    return [*MARIAN, *map(str, arguments)]


def untrained_base(source: Path, target: Path, folder: Path) -> Model:
    vocabulary, weights, text = folder / "base.model", folder / "base.npz", folder / "text"
    layout = {"eos_id": 0, "unk_id": 1, "bos_id": -1, "normalization_rule_name": "identity"}
    sentencepiece.SentencePieceTrainer.train(
        input=[source, target], model_prefix=folder / "base", vocab_size=32000, minloglevel=2, **layout
    )
    vocabulary = vocabulary.rename(folder / "base.spm")
    write_lines(text, ["a"])
    training = ["--task", "transformer-base", "--mini-batch-fit=false", "--after", "1u", "--workspace", 1000]
    files = ["--model", weights, "--train-sets", text, text, "--vocabs", vocabulary, vocabulary]
    subprocess.run(marian("train", *training, *files, "--cpu-threads", 1, "--quiet"), check=True)
    tensors = dict(np.load(weights))
    tensors["decoder_ff_logit_out_b"][0, 0] = -1000
    np.savez(weights, **tensors)
    written = chain.from_iterable(Subwords(vocabulary).encode(list(read_lines(target))))
    save_model(folder / "base", weights, vocabulary, "src", "tgt", beam=4, normalize=1, target_pieces=written)
    with (folder / "base" / "decoder.yml").open("a") as config:
        config.write("max-length-factor: 1\n")
    return Model.open(folder / "base")


def of_base_length(lines: list[str], subwords: Subwords) -> list[str]:
    cut = [subwords.decode(pieces[: BASE_LENGTH - 1]) for pieces in subwords.encode(lines)]
    return [
        line for line, pieces in zip(cut, subwords.encode(cut), strict=True) if len(pieces) == BASE_LENGTH - 1
    ]


def without_shortlist(model: Model, folder: Path) -> Path:
    """The same model as someone else's folder would hold it."""
    return shutil.copytree(
        model.config.parent, folder / "foreign", ignore=shutil.ignore_patterns("model.json")
    )


def stock_conversion(model: Model, folder: Path) -> Path:
    """CTranslate2's own converter, which needs a YAML vocabulary and settings that end in a single NUL."""
    tensors = dict(np.load(model.checkpoints[0]))
    tensors[CONFIG] = np.frombuffer(tensors[CONFIG].tobytes().rstrip(b"\0") + b"\0", "int8")
    np.savez(folder / "stock.npz", **tensors)
    pieces = enumerate(Subwords(model.sides[0].subwords).pieces())
    write_lines(
        folder / "stock.yml", (f"{json.dumps(piece, ensure_ascii=False)}: {i}" for i, piece in pieces)
    )
    MarianConverter(folder / "stock.npz", [folder / "stock.yml"]).convert(
        str(folder / "stock"), quantization="int8"
    )
    return folder / "stock"


def marian_peers(model: Model, folder: Path) -> dict[str, list[str]]:
    packed = "packed8avx512" if "avx512bw" in Path("/proc/cpuinfo").read_text() else "packed8avx2"
    files = {"float32": model.checkpoints[0]} | {
        kind: folder / f"{kind}.bin" for kind in ("intgemm8", packed)
    }
    options = [
        "--vocabs",
        *(side.vocabulary for side in model.sides),
        "--beam-size",
        model.beam,
        "--normalize",
        model.normalize,
    ]
    options += ["--mini-batch", 32, "--maxi-batch", 100, "--maxi-batch-sort", "src", "--cpu-threads", THREADS]
    options += [
        "--max-length-factor",
        model.length_factor,
        "--workspace",
        256,
        "--quiet",
        "--quiet-translation",
    ]
    for kind, file in list(files.items())[1:]:
        subprocess.run(
            marian("convert", "-f", files["float32"], "-t", file, "-g", kind), check=True, capture_output=True
        )
    return {f"Marian, {kind}": marian("decode", "--models", file, *options) for kind, file in files.items()}


def compare(model: Model, lines: list[str], references: list[str] | None, longest: int, folder: Path) -> None:
    source, bare = folder / "source", Path(__file__).with_name("bare_ctranslate2.py")
    stock = [
        stock_conversion(model, folder),
        model.sides[0].subwords,
        *map(str, (model.beam, longest, THREADS)),
    ]
    ours = [sys.executable, "-m", "marian_wmt", "translate"]
    quick: dict[str, Command] = {  # each command ends where its output's name goes
        OURS: [*ours, model.config.parent, source, "-o"],
        "marian_wmt.load().translate()": [sys.executable, "-c", API, model.config.parent, source],
        "bare CTranslate2, int8": [sys.executable, bare, *stock, source],
    }
    slow = {name: [*command, "-i", source, "-o"] for name, command in marian_peers(model, folder).items()}
    slow["marian-wmt, no shortlist"] = [*ours, without_shortlist(model, folder), source, "-o"]
    outputs = {name: folder / f"output{number}" for number, name in enumerate(quick | slow)}
    quick, slow = ({name: [*group[name], outputs[name]] for name in group} for group in (quick, slow))

    write_lines(source, lines[:1])
    print(f"One line, converting the model first\n  {OURS:32}{measure(quick[OURS])}\nOne line")
    for name, timing in race(quick | slow).items():
        print(f"  {name:32}{timing}")

    write_lines(source, lines)
    print(f"{len(lines):,} lines, beam {model.beam}, {THREADS} threads", flush=True)
    timings = race(quick) | race(slow, runs=1)
    for name, timing in timings.items():
        output = list(read_lines(outputs[name]))
        assert len(output) == len(lines), name
        bleu = f"  BLEU {sacrebleu.corpus_bleu(output, [references]).score:.2f}" if references else ""
        print(f"  {name:32}{timing}  {timing.wall / timings[OURS].wall:.2f}x our time{bleu}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path, nargs="?")
    parser.add_argument("--lines", type=int, help="default: 10,000, or 192 for `base`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        if arguments.model == "base":
            model = untrained_base(arguments.source, arguments.target, Path(scratch))
            lines = of_base_length(list(read_lines(arguments.source)), Subwords(model.sides[0].subwords))
            compare(model, lines[: arguments.lines or 192], None, BASE_LENGTH, Path(scratch))
            return
        lines = list(islice(read_lines(arguments.source), arguments.lines or 10_000))
        references = arguments.target and list(islice(read_lines(arguments.target), len(lines)))
        compare(Model.open(Path(arguments.model)), lines, references, 256, Path(scratch))


if __name__ == "__main__":
    main()
