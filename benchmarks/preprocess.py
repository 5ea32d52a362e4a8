"""Send text through Moses's tools and BPE and back, beside sacremoses's own way back.

    python benchmarks/preprocess.py FOLDER [--pair cs-en]

The files `FOLDER/*.LANG.gz` are joined into a corpus. Models are learnt on its first third, and its last
2,000 lines make the trip.
"""

import argparse
import tempfile
from pathlib import Path

from jobs import Bench
from sacremoses import MosesDetokenizer, MosesDetruecaser

from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.preprocessing.chain import Chain
from marian_wmt.preprocessing.subwords import tidy


def round_trip(vocab: Path, language: str, lines: list[str]) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pair", default="cs-en")
    arguments = parser.parse_args()
    pair = tuple(arguments.pair.split("-"))
    corpus = {
        side: [
            tidy(line) for path in sorted(arguments.folder.glob(f"*.{side}.gz")) for line in read_lines(path)
        ]
        for side in pair
    }
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), pair=pair)
        for side, lines in corpus.items():
            write_lines(bench.folder / f"train.{side}", lines[: len(lines) // 3])
        settings = {"scheme": "bpe", "moses": pair, "size": 8000, "byte_fallback": False}
        vocab = bench.prepare("vocab", {"do": "subwords", "data": "train", **settings})
        for side, lines in corpus.items():
            round_trip(vocab, side, lines[-2000:])


if __name__ == "__main__":
    main()
