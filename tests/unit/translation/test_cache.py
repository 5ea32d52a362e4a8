import os

import pytest

from marian_wmt.engine.cache import conversions_folder, load_cached


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def fetch(key, value):
    return load_cached(key, lambda folder: (folder / "n").write_text(str(value)), read)


def read(folder):
    return int((folder / "n").read_text())


def test_an_entry_is_built_once_and_again_if_damaged():
    assert (fetch("a", 1), fetch("a", 2)) == (1, 1)
    (conversions_folder() / "a" / "n").write_text("")
    assert (fetch("a", 3), fetch("a", 4)) == (3, 3)


def test_the_loser_of_a_race_uses_its_own_copy_and_leaves_nothing():
    def overtaken(folder):
        (folder / "n").write_text("1")
        fetch("a", 2)

    assert load_cached("a", overtaken, read) == 1
    assert {entry.name: read(entry) for entry in conversions_folder().iterdir()} == {"a": 2}


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "cache").touch()
    assert (fetch("a", 1), fetch("a", 2)) == (1, 2)


def test_entries_that_nobody_uses_are_forgotten():
    for key in ("used", "unused"):
        fetch(key, 1)
    for entry in conversions_folder().iterdir():
        os.utime(entry, (0, 0))
    fetch("used", 1), fetch("new", 1)
    assert sorted(entry.name for entry in conversions_folder().iterdir()) == ["new", "used"]
