"""Score a model's three exports with their own libraries, beside `translate`, on Multi30k's test set.

python benchmarks/export_quality.py MODEL

Each export is run by the example in its README, and then read back in. Last, transformers saves its export
again, which makes it a model with that library's own positional encodings.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from jobs import script
from sacrebleu import corpus_bleu
from texts import DATA

import marian_wmt
from marian_wmt.corpus.text import read_lines
from marian_wmt.engine.marian.process import Marian

SOURCES, REFERENCES = (list(read_lines(DATA / "multi30k" / f"test.{side}.gz")) for side in ("cs", "en"))
IN_BATCHES = """
import sys
folder, example, lines = sys.argv[1], sys.argv[2], sys.stdin.read().splitlines()
order, found = sorted(range(len(lines)), key=lambda row: len(lines[row])), {}
for start in range(0, len(lines), 100):
    rows = order[start : start + 100]
    sentences = [lines[row] for row in rows]
    exec(example)
    found.update(zip(rows, translations))
print(*map(found.get, range(len(lines))), sep="\\n")
if "tokenizer" in example:
    model.save_pretrained(folder + " saved again")
    tokenizer.save_pretrained(folder + " saved again")
"""


def with_library(folder: Path, readme: Path) -> list[str]:
    if example := re.search(r"```python\n(.*?)```", readme.read_text(), re.DOTALL):
        command = script(IN_BATCHES, folder, example[1])
    else:
        command = Marian.locate().command("decode", "-c", str(folder / "decoder.yml"))
    text = "".join(f"{line}\n" for line in SOURCES)
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.splitlines()


def show(name: str, lines: list[str], anchor: list[str]) -> None:
    bleu, same = corpus_bleu(lines, [REFERENCES]).score, sum(map(str.__eq__, lines, anchor))
    print(f"{name:<44}{bleu:6.2f} BLEU {same:6,} lines the same", flush=True)


def main(model: str, scratch: Path) -> None:
    ours = marian_wmt.load(model, rerank=False, fix_numbers=False).translate(SOURCES)
    show("translate", ours, ours)
    for library in ("ctranslate2", "transformers", "marian"):
        folder, size, _ = marian_wmt.export(model, library, scratch / library)
        show(f"{library}, {size / 1e6:.1f} MB", with_library(folder, folder / "README.md"), ours)
        show("  read back in", marian_wmt.load(folder).translate(SOURCES), ours)
    saved = scratch / "transformers saved again"
    theirs = with_library(saved, scratch / "transformers" / "README.md")
    show(saved.name, theirs, theirs)
    for options in ({}, {"engine": "marian"}):
        show(f"  translate {options or ''}", marian_wmt.load(saved, **options).translate(SOURCES), theirs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
