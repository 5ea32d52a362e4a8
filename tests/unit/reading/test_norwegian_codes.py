"""`no` names Norwegian in either written standard, in lists of origins and in the names of files."""

from pathlib import Path

import pytest

from marian_wmt.cleaning.files import _mono_language
from marian_wmt.corpus.labels import origin_label, read_origins


def test_the_column_of_origins_is_found_by_no(tmp_path):
    (path := tmp_path / "origins").write_text("no\tnews\nno\ttalk\n")
    assert list(read_origins(path, ("nb", "en"))) == ["no", "no"]


@pytest.mark.parametrize(
    ("code", "pair", "language"),
    [("no", ("en", "nb"), "nb"), ("nb", ("en", "no"), "no"), ("nn", ("no", "nn"), "nn")],
)
def test_a_code_is_spelt_as_in_the_pair(code, pair, language):
    assert origin_label(code, pair) == language.encode()
    assert _mono_language(Path(f"news.{code}.gz"), pair) == language


def test_the_two_standards_stay_apart():
    assert origin_label("nn", ("en", "nb")) == b"nn"
