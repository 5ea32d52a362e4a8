"""The changelog's settings keep the runs of earlier releases."""

import re

import pytest
from manual import ROOT
from planned import steps

KEEPS = ("byte_fallback=false", "augment=false", "language_id=off")


def listed(run):
    """The settings in the changelog's row for that run."""
    [row] = re.findall(rf"^\| {run} \| (`.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    return re.findall(r"`'?(.*?)'?`", row)


@pytest.mark.parametrize(
    ("recipe", "preset", "step", "released_key"),
    [
        ("cs-en-tbt", "demo", "final", "584e2e9c7ea523ef"),
        ("cs-en-tbt", "cpu", "reranked", "681f7af15916e510"),
        ("cs-en-tbt-twice", "cpu", "better", "39f70093c9f18aff"),
        ("en-cs-cuni", "demo", "final", "d53c97726e2a1674"),
        ("en-cs-doc", "demo", "final", "e0140b4408166bf4"),
        ("en-pl-nict", "demo", "marian_big_tbt", "586ee6eb989fbd5d"),
    ],
)
def test_they_give_the_released_key_of_the_last_model(tmp_path, recipe, preset, step, released_key):
    more = listed("`cs-en-tbt` and `-twice` under `cpu`") if preset == "cpu" else []
    assert steps(*KEEPS, *more, recipe=recipe, preset=preset, out=tmp_path)[step].key() == released_key


def test_under_wmt_neither_setting_is_needed(tmp_path):
    assert (
        steps("language_id=off", "point=last", preset="wmt", out=tmp_path)["tbt"].key() == "f370007a83139caa"
    )


CUNI_CPU, NICT_CPU = "CUNI's recipes under `cpu`", "NICT's recipes under `cpu`"
CUNI_GPU, NICT_GPU = "CUNI's and the document recipes under `gpu`", "NICT's recipes under `gpu`"
JAPANESE = "`ja-en-nict` under `cpu`, after the row above"


@pytest.mark.parametrize(
    ("recipe", "preset", "step", "earlier_key", "rows"),
    [
        ("cs-en-tbt", "gpu", "final", "6b0d784f", ["`cs-en-tbt` and `-twice` under `gpu`"]),
        ("en-cs-cuni", "cpu", "final", "85f13565", [CUNI_CPU]),
        (
            "cs-en-doc",
            "cpu",
            "final",
            "4747f4dd",
            [CUNI_CPU, "The document recipes under `cpu`, after the row above"],
        ),
        ("en-cs-cuni", "gpu", "final", "5b65e706", [CUNI_GPU]),
        ("en-cs-doc", "gpu", "final", "04c047a0", [CUNI_GPU]),
        ("ja-en-nict", "cpu", "final", "b201bb97", [NICT_CPU, JAPANESE]),
        (
            "pl-en-nict",
            "cpu",
            "final",
            "cc23e651",
            [NICT_CPU, "The Polish recipes under `cpu`, after NICT's row"],
        ),
        ("ja-en-nict", "cpu", "fwd_half", "b02311a8", [NICT_CPU, JAPANESE]),
        ("en-pl-nict", "gpu", "final", "425bc439", [NICT_GPU]),
        ("en-pl-nict", "gpu", "bt_quarter", "c76afb81", [NICT_GPU]),
    ],
)
def test_they_give_the_keys_of_the_release_before(tmp_path, recipe, preset, step, earlier_key, rows):
    settings = [setting for row in rows for setting in listed(row)]
    assert steps(*settings, recipe=recipe, preset=preset, out=tmp_path)[step].key().startswith(earlier_key)
