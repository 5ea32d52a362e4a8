"""The changelog's settings keep a run of release 0.3.0."""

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
