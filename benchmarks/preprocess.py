"""Time the Moses and BPE chain beside the sacremoses and subword-nmt commands, and compare their output.

    python benchmarks/preprocess.py FOLDER --pair cs-en [--learn LINES]

The files `FOLDER/*.LANG.gz` are joined into a corpus. Models are learnt on its first third, and applied to
the rest. `--learn` instead times only the learning, on that many made-up lines for each language.
"""

import argparse
import random
import shlex
import sys
import tempfile
from pathlib import Path

from sacremoses import MosesDetokenizer, MosesDetruecaser
from timing import measure, race

from marian_wmt.core.hardware import Hardware
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.preprocessing.chain import Chain
from marian_wmt.preprocessing.subwords import tidy

CORES = Hardware.visible().cores
SMALL = 1000
RECIPE = """
source: {0}
target: {1}
data: {{learn: {{{0}: learn.{0}, {1}: learn.{1}}}, text: {{{0}: text.{0}, {1}: text.{1}}}}}
steps:
  vocab: {{do: subwords, data: learn, scheme: bpe, moses: [{0}, {1}], size: {2}, byte_fallback: false}}
  pieces: {{do: encode, data: text, vocab: vocab, max_length: 1000}}
"""
PYTHON = """
import sys
from pathlib import Path
from marian_wmt.corpus.rows import batches
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.preprocessing.encoder import Encoder
from marian_wmt.preprocessing.side import Side
vocab, folder, cores, *pair = sys.argv[1:]
for language in pair:
    with Encoder(Side.learnt(Path(vocab), language), int(cores)) as encoder:
        lines = batches(read_lines(Path(folder, f"text.{language}")), 16384)
        pieces = (" ".join(line) for batch in lines for line in encoder.encode(batch))
        write_lines(Path(folder, f"ours.{language}"), pieces)
"""
# The command has no option to keep a known casing as Moses does, and would write `United states`.
SACREMOSES = shlex.join(
    [
        sys.executable,
        "-c",
        "from sacremoses import cli; cli.MosesTruecaser.truecase.__defaults__ = (False, True); cli.cli()",
    ]
)
SUBWORD_NMT = shlex.quote(str(Path(sys.executable).with_name("subword-nmt")))


def shell(folder, pair, each, then="true"):
    """Run a pipeline for each language, both at once."""
    jobs = " & ".join(f"({each.format(language)})" for language in pair)
    return ["bash", "-c", f"cd {shlex.quote(str(folder))}; {jobs} & wait; {then}"]


def recipe(folder, pair, size):
    (folder / "recipe.yml").write_text(RECIPE.format(*pair, size))
    return [
        sys.executable,
        "-m",
        "marian_wmt",
        "recipe",
        "run",
        folder / "recipe.yml",
        "--out",
        folder / "run",
    ]


def learning(folder, pair, size, peer):
    for language in pair:
        write_lines(folder / f"text.{language}", ["a"])
    print(f"  subwords step   {measure(recipe(folder, pair, size))}", flush=True)
    [vocab] = (folder / "run" / "steps").glob("vocab-*")
    if peer:
        each = (
            f"{SACREMOSES} -q -l {{0}} normalize tokenize truecase -m true.{{0}} < learn.{{0}} > cased.{{0}}"
        )
        then = f"cat cased.* | {SUBWORD_NMT} learn-bpe -s {size} > codes"
        print(f"  the commands    {measure(shell(folder, pair, each, then))}")
        print(f"  same merges: {(folder / 'codes').read_bytes() == (vocab / 'joint.bpe').read_bytes()}")
    return vocab


def applying(folder, pair, size, vocab, runs):
    models = shlex.quote(str(vocab))
    each = (
        f"{SACREMOSES} -q -l {{0}} normalize tokenize truecase -m {models}/{{0}}.truecase < text.{{0}} | "
        f"{SUBWORD_NMT} apply-bpe -c {models}/joint.bpe > theirs.{{0}}"
    )
    timings = race(
        {
            "the commands": shell(folder, pair, each),
            "Python": [sys.executable, "-c", PYTHON, vocab, folder, str(CORES), *pair],
        },
        runs,
    )
    timings["encode step"] = measure(recipe(folder, pair, size))  # with reading, shuffling and compressing
    peer = timings["the commands"]
    for name, timing in timings.items():
        print(f"  {name:15} {timing}  {peer.wall / timing.wall:4.1f}x, by CPU {peer.cpu / timing.cpu:4.1f}x")
    same = all(
        (folder / f"ours.{side}").read_bytes() == (folder / f"theirs.{side}").read_bytes() for side in pair
    )
    print(f"  same output: {same}", flush=True)


def round_trip(vocab, language, lines):
    """How many lines come back as they were, the shapes of quotation marks and dashes aside."""
    chain, flat = Chain.open(vocab / f"{language}.chain.json"), str.maketrans("„“”‘’–", '"""\'\'-')
    detokenizer, detruecaser = MosesDetokenizer(language), MosesDetruecaser()
    for name, decode in {
        "ours": chain.decode,
        "sacremoses": lambda line: detokenizer.detokenize(
            detruecaser.detruecase(chain.subwords.decode(line))
        ),
    }.items():
        pairs = zip(lines, map(decode, chain.encode(lines)), strict=True)
        same = sum(line.translate(flat) == back.translate(flat) for line, back in pairs)
        print(f"  {language} {name:12} {same / len(lines):.1%}")


def made_up(lines, count):
    """Real lines in which one word in forty is new, so that the vocabulary grows as a large corpus's does."""
    generator = random.Random(1)
    for _ in range(count):
        words = generator.choice(lines).split()
        for index, word in enumerate(words):
            if generator.random() < 1 / 40:
                other = generator.choice(generator.choice(lines).split())
                words[index] = word[: len(word) // 2 + 1] + other[len(other) // 2 :]
        yield " ".join(words)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pair", default="cs-en")
    parser.add_argument("--learn", type=int)
    parser.add_argument("--no-peer", action="store_true", help="leave the commands out of the learning")
    parser.add_argument("--runs", type=int, default=1)
    arguments = parser.parse_args()
    pair = arguments.pair.split("-")
    corpus = {
        side: [
            tidy(line) for path in sorted(arguments.folder.glob(f"*.{side}.gz")) for line in read_lines(path)
        ]
        for side in pair
    }
    third = len(corpus[pair[0]]) // 3
    size = 32_000 if arguments.learn else 8000
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for side, lines in corpus.items():
            text = made_up(list(filter(None, lines)), arguments.learn) if arguments.learn else lines[:third]
            write_lines(folder / f"learn.{side}", text)
        print(f"Learning truecasers and {size:,} joint merges from {arguments.learn or third:,} pairs")
        vocab = learning(folder, pair, size, not arguments.no_peer)
        if arguments.learn:
            return
        for count in (SMALL, 2 * third):
            for side, lines in corpus.items():
                write_lines(folder / f"text.{side}", lines[third : third + count])
            print(f"Applying them to {count:,} pairs on {CORES} cores")
            applying(folder, pair, size, vocab, arguments.runs)
        print("The last 2,000 lines, there and back")
        for side, lines in corpus.items():
            round_trip(vocab, side, lines[-2000:])


if __name__ == "__main__":
    main()
