"""Combine the WMT21 submissions: tune on the first 500 lines, and score the rest on reference A.

python benchmarks/rerank.py
"""

import tempfile
from pathlib import Path

from sacrebleu import corpus_bleu
from texts import DATA
from timing import MARIAN_WMT, measure

from marian_wmt.corpus.text import read_lines, write_lines

COMMAND = [MARIAN_WMT, "rerank"]


def wmt21(folder: Path) -> None:
    for pair in ("ja-en", "en-cs", "cs-en"):
        parts: dict[str, list[Path]] = {"dev": [], "test": []}
        for kind in ("src", "ref.A", "hyp"):
            for file in sorted((DATA / "wmt21").glob(f"*.{pair}.{kind}.*")):
                lines = list(read_lines(file))
                for part, kept in (("dev", lines[:500]), ("test", lines[500:])):
                    parts[part].append(folder / f"{part}.{file.stem}")
                    write_lines(parts[part][-1], kept)
        (source, reference, *outputs), weights = parts["dev"], folder / "weights.json"
        measure(
            [*COMMAND, "tune", *outputs, "--src", source, "--ref", reference, "--pair", pair, "-o", weights]
        )
        (source, reference, *outputs), chosen = parts["test"], folder / "chosen"
        measure([*COMMAND, "apply", *outputs, "--src", source, "--weights", weights], stdout=chosen)
        wanted = [list(read_lines(reference))]
        ours, *singles = (corpus_bleu(list(read_lines(path)), wanted).score for path in [chosen, *outputs])
        print(
            f"{pair}, {len(outputs)} systems: {ours:.2f} BLEU; the best single system has {max(singles):.2f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        wmt21(Path(scratch))
