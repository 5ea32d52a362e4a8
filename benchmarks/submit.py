"""Time planning and submitting `en-pl-nict --preset wmt` to a real Slurm, beside bare calls of sbatch.

python benchmarks/submit.py [SHARDS]...

It needs root and `.ci/install-slurm`. The jobs go to a partition that starts none, and one-line files
take the place of the public data sets.
"""

import json
import sys
import tempfile
from pathlib import Path

from timing import MARIAN_WMT, measure

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from private_slurm import Slurm, running_slurm

CORPORA = {"train": "en pl", "dev": "en pl", "test": "en pl", "mono.en": "en", "mono.pl": "pl"}
CORPORA |= {"crawl_2018_en": "en", "crawl_2019_en": "en", "crawl_2019_pl": "pl"}
PROFILE = "slurm: {partition: closed, gpu: {gpus: 1}, kinds: {train: {gpus: 2}}}"


def local_data(folder: Path) -> list[str]:
    settings = []
    for corpus, languages in CORPORA.items():
        files = {language: folder / f"{corpus}-{language}.txt" for language in languages.split()}
        for path in files.values():
            path.write_text(f"{path.name}\n")
        value = str(files[languages]) if corpus.startswith("mono") else json.dumps(files, default=str)
        settings.append(f"--set=data.{corpus}={value}")
    return settings


def submit(slurm: Slurm, folder: Path, shards: int) -> None:
    (folder / "profile.yml").write_text(PROFILE)
    out, recipe = folder / "run", [*slurm.prefix, MARIAN_WMT, "recipe"]
    options = ["en-pl-nict", "--preset=wmt", f"--set=shards={shards}", "--set=language_id=off"]
    options += [*local_data(folder), f"--out={out}", f"--on={folder / 'profile.yml'}"]
    timings = {
        "plan": measure([*recipe, "plan", *options]),
        "plan and submit": measure([*recipe, "run", *options, "--detach"]),
        "the same again": measure([*recipe, "run", *options, "--detach"]),
        "status": measure([*recipe, "status", out]),
    }
    jobs, calls = len(slurm.queue()), len(list(out.glob("slurm/*.json")))
    timings["cancel"] = measure([*recipe, "cancel", out])
    bare = f"for n in $(seq {calls}); do sbatch --partition=closed --wrap=true; done"
    timings["as many bare calls"] = measure([*slurm.prefix, "sh", "-c", bare])
    slurm.clear()
    print(f"{shards:,} shards: {jobs:,} jobs in {calls:,} calls of sbatch")
    for name, timing in timings.items():
        print(f"  {name:<20}{timing}")


if __name__ == "__main__":
    with running_slurm() as slurm:
        for count in map(int, sys.argv[1:] or ["50", "500"]):
            with tempfile.TemporaryDirectory() as scratch:
                submit(slurm, Path(scratch), count)
