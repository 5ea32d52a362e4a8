"""The package as users install it."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from commands import succeed
from small_runs import BRIEF

from marian_wmt.engine.marian.process import Marian

ROOT = Path(__file__).resolve().parents[2]


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True)
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "check": True}
    where = "from marian_wmt.recipe.catalog import RECIPES; print(RECIPES)"
    assert (
        str(tmp_path)
        in subprocess.run([sys.executable, "-c", where], capture_output=True, **there).stdout.decode()
    )
    small = ["--set", "demo={mono: 50, dev: 10, test: 10}"]
    subprocess.run([tmp_path / "site/bin/marian-wmt", "recipe", "run", "cs-en-tbt", *BRIEF, *small], **there)
    assert {"model", "results.json", "report.html"} <= {
        p.name for p in (tmp_path / "runs/cs-en-tbt").iterdir()
    }


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "marian_wmt", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "yaml", "rich", "sentencepiece", "sacrebleu", "matplotlib"}


@pytest.mark.parametrize("group", [[], ["recipe"], ["rerank"], ["numbers"], ["engine"]], ids=str)
def test_help_cuts_no_commands_summary_short(group):
    listed = succeed(*group, "--help").stdout.partition("Commands:")[2]
    assert listed.rstrip().endswith(".") and "..." not in listed


def test_the_pinned_marian_is_the_one_installed():
    pin = tomllib.loads((ROOT / "third_party" / "marian.toml").read_text())
    assert Marian.locate().ask("train", "--version").startswith(f"v{pin['version']} {pin['commit'][:9]}")
