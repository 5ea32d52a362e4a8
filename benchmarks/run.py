"""Time each feature through the command line, a recipe step and Python, beside its peer.

Every run is a whole process. The table gives its time and the peak memory of its largest process: the median
of three runs on a small input, and one run on a larger. Peers that are not installed are left out:
`pip install mtdata sil-thot sentence-splitter`, and in environments of their own
`pip install opusfilter fasttext-community` and `pip install opustrainer`. `clean` uses the model that
MARIAN_WMT_LID_MODEL names.
"""

import argparse
import compileall
import importlib
import os
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from jobs import INTERFACES, Bench, Job
from table import Table
from timing import Timing, median

import marian_wmt

FEATURES = ["reading", "clean", "moses", "subwords", "mine", "align", "translate", "evaluate", "rerank"]
FEATURES += ["comet", "augment", "number_fixer", "sentences", "planning", "export"]
ON_REQUEST = ["demo", "translate_base"]


def time_job(job: Job, bench: Bench, runs: int) -> dict[str, Timing | None]:
    """The interfaces and peers take turns. One that fails gets None, and is not tried again."""
    commands = {name: command for name in INTERFACES if (command := getattr(job, name))}
    commands |= job.peers if job.size.with_peer else {}
    timings: dict[str, list[Timing]] = {name: [] for name in commands}
    for _ in range(runs if job.size.is_small else 1):
        for name in list(timings):
            try:
                timings[name].append(bench.time(name, commands[name]))
            except RuntimeError as error:
                print(error, file=sys.stderr)
                del timings[name]
    return {name: median(timings[name]) if name in timings else None for name in commands}


def time_feature(name: str, bench: Bench, runs: int, table: Table) -> bool:
    """Add a row for each job in `features/NAME.py`, and return whether all went well."""
    well = True
    try:
        for job in importlib.import_module(f"features.{name}").jobs(bench):
            timings = time_job(job, bench, runs)
            table.add(job, timings)
            if not all(timings.values()):
                well = False
            elif job.agree and timings.keys() & job.peers and not job.agree():
                table.note(job.name, "the peer's result differs")
                well = False
    except Exception:
        traceback.print_exc()
        table.note(name, "failed")
        return False
    return well


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("features", nargs="*", help=f"default: {' '.join(FEATURES)}\nalso: {' '.join(ON_REQUEST)}")
    add("--model", type=Path, help="for `translate`: one Czech-English model, trained on Multi30k")
    add("--opusfilter", default=shutil.which("opusfilter"), metavar="PROGRAM")
    add("--opustrainer", default=shutil.which("opustrainer-train"), metavar="PROGRAM")
    add("--scale", type=float, default=1, help="multiplies the sizes; 0.002 only tries the jobs out")
    add("--runs", type=int, default=3, help="on small inputs; the first may compile code or convert a model")
    add("--cpu", action="store_true", help="give CPU time, for a machine that is busy")
    options = parser.parse_args()
    if unknown := set(options.features) - {*FEATURES, *ON_REQUEST}:
        parser.error(f"no such feature: {', '.join(sorted(unknown))}")
    compileall.compile_dir(Path(marian_wmt.__file__).parent, quiet=1)  # as pip did for the peers
    table, well = Table(options.cpu), True
    for name in options.features or FEATURES:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            bench = Bench(
                Path(scratch), options.scale, options.model, options.opusfilter, options.opustrainer
            )
            well &= time_feature(name, bench, options.runs, table)
        print(f"({name} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
    table.close()
    sys.exit(not well)


if __name__ == "__main__":
    main()
