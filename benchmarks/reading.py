"""Time the import of each corpus format, beside mtdata's readers. Each reads gz and writes a gz per language.

python benchmarks/reading.py [PAIRS]...
"""

import sys
import tempfile
from collections.abc import Iterator
from html import escape
from itertools import chain, cycle, islice
from pathlib import Path

from timing import Command, race

from marian_wmt.corpus.rows import read_text_rows
from marian_wmt.corpus.text import write_lines

COMMAND = Path(sys.executable).with_name("marian-wmt")
NEWS = Path(__file__).resolve().parents[2] / "shared" / "data" / "newstest-cs-en"
RECIPE = "source: cs\ntarget: en\ndata:\n  train: %s\nsteps:\n  one: {do: sample, data: train, lines: 1}\n"
FILES = {"two files": ["a.cs.gz", "a.en.gz"], "TSV": ["a.tsv.gz"], "CzEng": ["czeng.gz"], "TMX": ["a.tmx.gz"]}
OURS = """
import sys
from pathlib import Path
from marian_wmt.corpus.inputs import open_corpus
from marian_wmt.corpus.rows import write_rows
out, *paths = map(Path, sys.argv[1:])
corpus = open_corpus(paths, ("cs", "en"))
write_rows([out / f"{column}.gz" for column in (*corpus.languages, *corpus.labels)], corpus.rows())
"""
PEER = """
import sys
from pathlib import Path
from mtdata.entry import Entry
from mtdata.parser import Parser
from xopen import xopen
out, *paths = map(Path, sys.argv[1:])
kind = "txt" if len(paths) == 2 else "tmx" if "tmx" in paths[0].name else "tsv"
entry = Entry("Local-news-1-ces-eng", "a.gz", cols=(4, 5) if "czeng" in paths[0].name else None)
with xopen(out / "cs.gz", "wt", threads=0) as czech, xopen(out / "en.gz", "wt", threads=0) as english:
    for source, target in Parser(paths, ext=kind, ent=entry).read_segs(show_pbar=False):
        czech.write(source + "\\n")
        english.write(target + "\\n")
"""  # with our compressor, which is quicker than its own; it drops CzEng's labels and needs no blank lines


def write_corpus(folder: Path, size: int) -> None:
    sides = zip(sorted(NEWS.glob("*.cs.gz")), sorted(NEWS.glob("*.en.gz")), strict=True)
    news = [row for row in chain.from_iterable(map(read_text_rows, sides)) if "\t" not in "".join(row)]

    def pairs() -> Iterator[tuple[int, tuple[str, ...]]]:
        return enumerate(islice(cycle(news), size))

    for side, name in enumerate(FILES["two files"]):
        write_lines(folder / name, (pair[side] for _, pair in pairs()))
    write_lines(folder / "a.tsv.gz", ("\t".join(pair) for _, pair in pairs()))
    rows = (
        f"news-d{n // 9}-s{n % 9}\t0.{n % 9973:04}\t1.0000\t1.0000\t{cs}\t{en}" for n, (cs, en) in pairs()
    )
    write_lines(folder / "czeng.gz", rows)
    unit = '<tu>\n<tuv xml:lang="cs"><seg>{}</seg></tuv>\n<tuv xml:lang="en"><seg>{}</seg></tuv>\n</tu>'
    units = (unit.format(*(escape(side, quote=False) for side in pair)) for _, pair in pairs())
    write_lines(folder / "a.tmx.gz", chain(['<tmx version="1.4"><header/><body>'], units, ["</body></tmx>"]))


def commands(folder: Path, paths: list[Path]) -> dict[str, Command]:
    part = f"{{cs: {paths[0]}, en: {paths[1]}}}" if len(paths) == 2 else f"{{file: {paths[0]}}}"
    (folder / "read.yml").write_text(RECIPE % part)
    out = tempfile.mkdtemp(dir=folder)
    return {
        "recipe run, with a one-line sample": [COMMAND, "recipe", "run", folder / "read.yml", "--out", out],
        "Python": [sys.executable, "-c", OURS, folder, *paths],
        "mtdata": [sys.executable, "-c", PEER, folder, *paths],
    }


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (50_000, 500_000)):
        with tempfile.TemporaryDirectory() as scratch:
            write_corpus(folder := Path(scratch), size)
            for kind, names in FILES.items():
                for name, timing in race(commands(folder, [folder / name for name in names]), runs=1).items():
                    print(f"{size:>9,} pairs  {kind:9}  {name:34} {timing}", flush=True)
