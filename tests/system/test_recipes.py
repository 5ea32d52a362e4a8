"""Every paper's recipe from the command line to a translation, at the smallest size that still trains."""

import json
import shutil

import pytest
from commands import succeed
from lxml import html
from small_runs import step_folder, write_data

from marian_wmt.corpus.text import read_lines

SMALL = ["demo={train: 150, dev: 16, test: 8, mono: 150}", "shards=1"]
NARROW = "{extends: tiny, dim-emb: 32, mini-batch-words: 200, lr-warmup: 20, disp-freq: 10u, save-freq: %s}"
CUNI = [f"arch={NARROW % '5u'}", f"first_arch={NARROW % '30u'}", "first_length=60u", "final_length=60u"]
NICT = [
    *(
        f"{kind}_arch={NARROW % '60u'}"
        for kind in ("marian_base", "marian_big", "fairseq_base", "fairseq_big")
    ),
    f"highway_arch={NARROW % '60u'}",
    *("first_length=40u", "second_length=10u", "n_best=2", "demo.comparable=20"),
]
ALIKE = [  # equal steps are done once, which leaves 9 of the 24 trainings
    *(f"{kind}_arch.seed=1" for kind in ("marian_big", "fairseq_base", "fairseq_big")),
    *(f"{kind}_arch.learn-rate=0.008" for kind in ("fairseq_base", "fairseq_big")),
    *(f"mined_{level}.threshold=1.05" for level in ("low", "middle")),
    "half_lines=1k",
    *(f"mix_{kind}_all.back_translated=back_quarter" for kind in ("bt", "tbt")),
    "mix_fwd_all.forward_translated=forward_quarter",
]
RUNS = {
    "en-cs-cuni": (CUNI, 3, {"Blocks", "Windows of checkpoints"}),
    "en-cs-cuni-grid": (
        [*CUNI, "grid={mix: {tag_source: [false]}, final: {average: [8]}}"],
        10,
        {"BLEU of all systems"},
    ),
    "en-cs-doc": (CUNI, 3, {"Blocks"}),
    "cs-en-doc": (CUNI, 3, {"Blocks"}),
    "en-pl-nict": ([*NICT, *ALIKE], 24, set()),
    "pl-en-nict": ([*NICT, *ALIKE], 24, set()),
    "ja-en-nict": ([*NICT, *ALIKE], 24, set()),
    "cs-en-tbt-twice": (
        [f"arch={NARROW % '30u'}", *(f"{name}_length=60u" for name in ("baseline", "reverse", "final"))],
        4,
        set(),
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_recipe_runs_and_its_copied_model_gives_the_reported_translations(name, tmp_path):
    settings, systems, sections = RUNS[name]
    out, (source, target) = tmp_path / "run", name.split("-")[:2]
    succeed("recipe", "run", name, "--out", out, *(f"--set={setting}" for setting in [*SMALL, *settings]))
    results = json.loads((out / "results.json").read_text())
    assert len(results["systems"]) == systems
    assert {"baseline", "final"} <= results["systems"].keys()
    assert sections <= set(html.fromstring((out / "report.html").read_text()).xpath("//h2/text()"))

    manifests = {path.parent.name: json.loads(path.read_text()) for path in out.glob("steps/*/manifest.json")}
    for training in (
        done for done in manifests.values() if done["kind"] == "train" and "init" not in done["settings"]
    ):
        costs = [cost for _, cost in training["facts"]["curves"]["cost"]]
        assert costs[-1] < costs[0] - 0.3, training["name"]

    [report] = (done for done in manifests.values() if done["kind"] == "report")
    [reported] = out.glob(f"steps/*-{report['settings']['translations']['test']['final']}/{target}.gz")
    test = step_folder(out, "test")
    documents = ["--documents", test / "documents.gz"] if name.endswith("doc") else []
    shutil.copytree(out / "model", tmp_path / "copy")
    translated = succeed("translate", tmp_path / "copy", test / f"{source}.gz", *documents).stdout
    assert translated.split("\n")[:-1] == list(read_lines(reported))


def test_the_cpu_preset_derives_its_lengths_and_ends_in_a_reranked_model(tmp_path):
    data, out = write_data(tmp_path / "data"), tmp_path / "run"
    brief = (
        "{dim-emb: 48, transformer-dim-ffn: 32, mini-batch-words: 200, min-updates: 30, save-freq: 20%%%s}"
    )
    settings = [f"{name}.marian={brief % ''}" for name in ("baseline", "reverse", "tbt", "partner")]
    settings += [f"{name}.marian={brief % ', after: 5u'}" for name in ("polish", "partner_polish")]
    settings += ["language_id=off", "shards=1", "reranked.n_best=2", "reverse_length=0.1e"]
    succeed("recipe", "run", "cs-en-tbt", "--data", data, "--out", out, *(f"--set={s}" for s in settings))
    baseline, reverse = (
        json.loads((step_folder(out, name) / "manifest.json").read_text())["facts"]
        for name in ("baseline", "reverse")
    )
    assert baseline["updates"] > reverse["updates"] == 30
    log = (step_folder(out, "baseline") / "marian.log").read_text()
    assert 5 <= log.count("Seen 1") <= 6  # epochs, of the six asked for
    systems = list(json.loads((out / "results.json").read_text())["systems"])
    assert (systems[0], systems[-1], len(systems)) == ("baseline", "final", 7)
    assert (out / "model" / "reranker.json").exists()
    [reported] = out.glob("steps/report.final.test-*/en.gz")
    translated = succeed("translate", out / "model", data / "test.cs").stdout
    assert translated.split("\n")[:-1] == list(read_lines(reported))
