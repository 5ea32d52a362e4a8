"""Moses's tools and BPE, beside the piped sacremoses and subword-nmt commands, both languages at once."""

import shlex
import sys
from collections.abc import Iterator
from filecmp import cmp
from pathlib import Path

from jobs import Bench, Job, script
from texts import grown, write_pairs
from timing import Command

from features.subwords import encoding, learn

SETTINGS = {"scheme": "bpe", "moses": ["cs", "en"], "byte_fallback": False}
# The command has no option to keep a known casing as Moses does, and would write `United states`.
KEEPING = "from sacremoses import cli; cli.MosesTruecaser.truecase.__defaults__ = (False, True); cli.cli()"
SACREMOSES = f"{shlex.join(map(str, script(KEEPING)))} -q -l $side normalize tokenize truecase"
SUBWORD_NMT = shlex.quote(str(Path(sys.executable).with_name("subword-nmt")))
PEER = "sacremoses and subword-nmt"


def shell(folder: Path, each: str, then: str = "true") -> dict[str, Command]:
    """Run the pipeline `each` for both values of `$side` at once."""
    sides = f"side=cs; ({each}) & side=en; ({each}); wait $!"
    return {PEER: ["bash", "-eo", "pipefail", "-c", f"cd {shlex.quote(str(folder))}; {sides}; {then}"]}


def learning(bench: Bench) -> Iterator[Job]:
    for size in bench.sizes(500, 2000, slow_peer=True):
        write_pairs(bench.folder, "train", grown(size.count), suffix="")
        merges = min(size.count, 8000)
        each = f"rm -f true.$side; {SACREMOSES} -m true.$side < train.$side > cased.$side"
        yield Job(
            "Learn Moses and BPE",
            f"{size.count:,} pairs, {merges:,} merges",
            size,
            step=bench.recipe(vocab={"do": "subwords", "data": "train", "size": merges, **SETTINGS}),
            peers=shell(bench.folder, each, f"cat cased.* | {SUBWORD_NMT} learn-bpe -s {merges} > codes"),
            agree=lambda: cmp(bench.folder / "codes", next(bench.out.glob("steps/vocab-*/joint.bpe"))),
        )


def jobs(bench: Bench) -> Iterator[Job]:
    yield from learning(bench)
    vocab, learnt = learn(bench, **SETTINGS)
    models = shlex.quote(str(learnt))
    each = (
        f"{SACREMOSES} -m {models}/$side.truecase < train.$side | "
        f"{SUBWORD_NMT} apply-bpe -c {models}/joint.bpe > theirs.$side"
    )
    for size in bench.sizes(1000, 20_000, slow_peer=True):
        yield encoding(bench, "Apply Moses and BPE", size, vocab, learnt, shell(bench.folder, each))
