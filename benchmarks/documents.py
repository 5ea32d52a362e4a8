"""Score the sentence splitter on PUD, time it beside its peers, and time what windows add to decoding.

    python benchmarks/documents.py [quality] [splitting] [windows] [context] [--model MODEL]

The peers are used if they are installed: `pip install sentence-splitter pysbd`. MODEL is the run folder of a
document-level recipe at its demo preset; without it, windows are timed around a model that does nothing.
`context` needs MODEL, and scores it on demo documents with and without their ids.
"""

import argparse
import re
import sys
import tempfile
from importlib.util import find_spec
from itertools import accumulate, groupby
from pathlib import Path

import sacrebleu
from timing import race

import marian_wmt
from marian_wmt.corpus.rows import batches, read_text_rows
from marian_wmt.corpus.text import read_lines, write_lines
from marian_wmt.demo.corpus import Part
from marian_wmt.preprocessing.subwords import tidy
from marian_wmt.translation.model import Model

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
SPLITTERS = {
    "marian_wmt": "from marian_wmt.document.sentences import split_sentences\n"
    "split = lambda text: split_sentences(text, language)",
    "sentence_splitter": "from sentence_splitter import SentenceSplitter\n"
    "split = SentenceSplitter(language).split",
    "pysbd": "import pysbd\nsplit = pysbd.Segmenter(language=language).segment",
}
SPLIT_FILE = (
    "import sys\nlanguage = 'en'\n{}\nfor line in open(sys.argv[1]): print(*split(line.strip()), sep='\\n')"
)
IDENTITY = """
import sys
from marian_wmt.document.settings import Settings
from marian_wmt.document.windows import Sizes
from marian_wmt.translation.documents import Documents
layer, pieces = Documents(Settings(Sizes(), True), "en"), lambda texts: [len(text) // 4 for text in texts]
for line in layer.stream(lambda texts, progress: texts, pieces, 750, None, False, open(sys.argv[1]), None):
    print(line)
"""
PYTHON = """
import sys, marian_wmt
print(*marian_wmt.load(sys.argv[1]).translate(open(sys.argv[2]).read().splitlines()), sep="\\n")
"""
STEP = f"""
import sys; sys.path.append({str(ROOT / "tests")!r})
from itertools import accumulate
from pathlib import Path
from document_steps import corpus, run
from marian_wmt.steps.artifacts import System
from marian_wmt.steps.translate import Translate
model, text, source, target = Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:]
lines = text.read_text().splitlines()
data = corpus(text.parent, **{{source: lines}}, documents=map(str, accumulate(not line for line in lines)))
run(text.parent, Translate(model=System(source=source, target=target, folder=model.parent), data=data))
"""


def splitters() -> dict[str, str]:
    return {name: setup for name, setup in SPLITTERS.items() if find_spec(name)}


def boundaries(sentences: list[str]) -> set[int]:
    return set(accumulate(len("".join(sentence.split())) for sentence in sentences[:-1]))


def quality() -> None:
    """Each document is one segment, and the boundaries between its sentences are to be found."""
    print("PUD                  boundaries  precision  recall")
    for language in ("cs", "en", "pl"):
        rows = read_text_rows([DATA / "pud" / f"pud.{language}{end}.gz" for end in ("", ".docids")])
        documents = [[tidy(row[0]) for row in group] for _, group in groupby(rows, lambda r: r[1].split()[0])]
        for name, setup in splitters().items():
            if (name, language) == ("pysbd", "cs"):  # it has no Czech
                continue
            exec(setup, scope := {"language": language})
            pairs = [(boundaries(gold), boundaries(scope["split"](" ".join(gold)))) for gold in documents]
            gold, found, both = map(sum, zip(*((len(g), len(f), len(g & f)) for g, f in pairs), strict=True))
            print(f"{language} {name:<22}{gold:6}{both / found:11.1%}{both / gold:8.1%}")


def context(model: Model) -> None:
    assert model.languages
    documents = Part("test", 1, "cs", in_documents=True).take(1000)
    ids, rows = zip(*((number, row) for number, rows in enumerate(documents) for row in rows), strict=True)
    sources, references = ([row[language] for row in rows] for language in model.languages)
    pronouns = re.compile(r"\b(?:He|She|ho|ji|je)\b").findall
    for name, given in (("without context", [""] * len(ids)), ("in documents", ids)):
        translator = marian_wmt.load(model)
        output = translator.translate(sources, documents=given)
        right = [pronouns(a) == pronouns(b) for a, b in zip(references, output, strict=True) if pronouns(a)]
        bleu, tally = sacrebleu.corpus_bleu(output, [references]).score, translator.tallies["documents"]
        windows = f"{tally['backed_off']} of {tally['windows']} windows backed off"
        print(f"{name:<16} BLEU {bleu:.2f}  pronouns right in {sum(right)} of {len(right)} lines  {windows}")


def show(title: str, commands: dict[str, list[str | Path]]) -> None:
    print(title)
    for name, timing in race(commands).items():
        print(f"  {name:<28}{timing}")


def news() -> list[str]:
    return [line for path in sorted(DATA.glob("newstest-cs-en/*.en.gz")) for line in read_lines(path)]


def splitting(folder: Path) -> None:
    for count in (300, 3000, 30_000):
        write_lines(text := folder / "text", map(" ".join, batches(news()[:count], 3)))
        chosen = {name: setup for name, setup in splitters().items() if name != "pysbd" or count <= 3000}
        commands = {name: [sys.executable, "-c", SPLIT_FILE.format(s), text] for name, s in chosen.items()}
        show(f"Splitting {count:,} English sentences, three to a line", commands)


def windows(folder: Path, model: Model | None) -> None:
    text = folder / "text"
    for repeats in (1, 10):
        count = write_lines(text, news() * repeats)
        show(f"One document of {count:,} lines", {"no model": [sys.executable, "-c", IDENTITY, text]})
    if not (model and model.languages):
        return
    source, path = model.languages[0], model.config.parent
    for count in (100, 3000):
        documents = Part("test", 1, "cs", in_documents=True).take(count)
        lines = [line for document in documents for line in [*(row[source] for row in document), ""]]
        write_lines(text, lines)
        write_lines(alone := folder / "ids", [""] * len(lines))
        command = [sys.executable, "-m", "marian_wmt", "translate", path, text]
        commands = {
            "command, without context": [*command, "--documents", alone],
            "command": command,
            "Python": [sys.executable, "-c", PYTHON, path, text],
            "step, on one core": [sys.executable, "-c", STEP, path, text, *model.languages],
        }
        show(f"{count:,} lines of demo documents", commands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["quality", "splitting", "windows"])
    parser.add_argument("--model", type=lambda name: Model.open(Path(name)))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts = {
            "quality": quality,
            "splitting": lambda: splitting(Path(scratch)),
            "windows": lambda: windows(Path(scratch), arguments.model),
            "context": lambda: context(arguments.model),
        }
        for part in arguments.parts:
            parts[part]()


if __name__ == "__main__":
    main()
