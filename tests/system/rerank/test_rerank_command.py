import json
import subprocess
import sys

import pytest
import tiny_models
from commands import refuse, succeed

from marian_wmt.corpus.text import write_lines

NAMES = ("big", "base", "small")


def write_set(folder, prefix, seed):
    """On each line, one system is wrong."""
    folder.mkdir()
    (sources, right), wrong = tiny_models.sentences(90, seed), tiny_models.sentences(90, seed + 1)[1]
    write_lines(folder / "source", sources)
    write_lines(folder / "reference", right)
    for place, name in enumerate(NAMES):
        write_lines(
            folder / f"{prefix}.{name}.en", ((wrong if n % 3 == place else right)[n] for n in range(90))
        )
    return [folder / f"{prefix}.{name}.en" for name in NAMES]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    root = tmp_path_factory.mktemp("rerank")
    dev, test = write_set(root / "dev", "dev", 1), write_set(root / "test", "newstest21", 3)
    source, reference, pair = root / "dev" / "source", root / "dev" / "reference", "--pair=cs-en"
    succeed("rerank", "lm", reference, pair, "-o", root / "lm.arpa")
    succeed("rerank", "lexicon", source, reference, pair, "-o", root / "lexicon")
    tuning = ["rerank", "tune", *dev, "--src", source, "--ref", reference, pair]
    said = succeed(
        *tuning, "--lm", root / "lm.arpa", "--lexicon", root / "lexicon", "-o", root / "weights"
    ).stdout
    return root, test, tuning, said


def apply(run, root, outputs, source="test/source"):
    return run("rerank", "apply", *outputs, "--src", root / source, "--weights", root / "weights")


def test_tune_and_apply(tuned):
    root, test, _, said = tuned
    assert "expect +" in said
    record = json.loads((root / "weights").read_text())
    assert [system["name"] for system in record["systems"]] == list(NAMES)
    assert {"lm:log10", "lex:max_backward", "consensus:big:chrf"} < record["weights"].keys()
    assert apply(succeed, root, test).stdout == (root / "test" / "reference").read_text()


def test_the_choices_may_go_to_a_file_in_a_new_folder(tuned):
    root, test, _, _ = tuned
    assert apply(succeed, root, [*test, "-o", root / "new" / "best.en"]).stdout == ""
    assert (root / "new" / "best.en").read_text() == (root / "test" / "reference").read_text()
    assert "would overwrite" in apply(refuse, root, [*test, "-o", test[0]])


def test_systems_are_checked_and_may_be_named(tuned):
    root, test, _, _ = tuned
    assert "in the order big, base, small" in apply(refuse, root, test[::-1])
    other = root / "test" / "newstest21.other.en"
    other.write_bytes(test[0].read_bytes().replace(b"\n", b"\r\n")[:-2])
    assert (
        apply(succeed, root, [f"big={other}", *test[1:]]).stdout == (root / "test" / "reference").read_text()
    )


def test_a_refusal_names_the_file_when_the_source_is_a_test_set(tuned, tmp_path):
    root, test, _, _ = tuned
    source = (root / "test" / "source").read_text().strip().replace("\n", "\n\n")
    document = {"doc_id": "a", "src_lang": "cs", "tgt_lang": "en", "src_text": source}
    write_lines(tmp_path / "wmt.jsonl", [json.dumps(document)])
    assert f"write big={test[2]}" in apply(refuse, root, test[::-1], tmp_path / "wmt.jsonl")


def test_the_commands_start_without_numba(tuned):
    root, test, tuning, _ = tuned
    weights = root / "plain"
    for arguments in (
        [*tuning, "-o", weights],
        ["rerank", "apply", *test, "--src", root / "test/source", "--weights", weights],
    ):
        command = [sys.executable, "-X", "importtime", "-m", "marian_wmt", *arguments]
        succeed(*arguments)  # kernels are compiled once
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "marian_wmt.scoring.overlap" in imported and "numba" not in imported


def test_an_input_is_not_overwritten(tuned):
    root, _, tuning, _ = tuned
    assert "would overwrite" in refuse(*tuning, "-o", root / "dev" / "reference")
