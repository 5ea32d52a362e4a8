import subprocess

import document_models
import pytest
from commands import COMMAND, refuse, succeed

TEXT, TRANSLATION = "Pes.\nMuž.\n\nVoda.\nStrom.\nRyba.\n", "Dog.\nMan.\n\nWater.\nTree.\nFish.\n"
DOCUMENT = '<doc id="{0}" docid="{0}">{1}<seg id="1">Pes.</seg><seg id="2">Muž.</seg>{2}</doc>'
XML = f"<dataset>{''.join(DOCUMENT.format(name, '<src>', '</src>') for name in 'abc')}</dataset>"
SGM = f"<srcset>{''.join(DOCUMENT.format(name, '', '') for name in 'abc')}</srcset>"


@pytest.fixture
def translate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.cs").write_text(TEXT)
    return ["translate", document_models.system(), "--threads=1"]


def test_blank_lines_and_the_ends_of_inputs_end_documents(translate):
    result = succeed(*translate, "in.cs", "-", stdin="Pes.\n")
    assert result.stdout == TRANSLATION + "Dog.\n"
    assert result.stderr == "0 of 2 windows backed off to single sentences.\n"


def test_a_file_of_ids_as_people_save_it(translate, tmp_path):
    (tmp_path / "ids").write_bytes(b"\xef\xbb\xbfa\r\nb\r\n\r\nc \r\nc\r\nd\r\n\r\n")
    result = succeed(*translate, "in.cs", "--documents=ids")
    assert (result.stdout, result.stderr[:14]) == (TRANSLATION, "0 of 1 windows")
    assert "would overwrite ids" in refuse(*translate, "in.cs", "--documents=ids", "-o", "ids")
    (tmp_path / "ids").write_text("a\na\n")
    assert "ids has no id for line 4 of in.cs" in refuse(*translate, "in.cs", "--documents=ids")


def test_xml_and_sgm_bring_their_own_documents(translate, tmp_path):
    (tmp_path / "in.xml").write_text(XML)
    (tmp_path / "in.sgm").write_text(SGM)
    assert succeed(*translate, "in.xml", "in.sgm", "-o", "out").stderr.startswith("0 of 6 windows")
    for name in ("in.xml", "in.sgm"):
        assert (tmp_path / "out" / name).read_text().count(
            '<seg id="1">Dog.</seg><seg id="2">Man.</seg>'
        ) == 3


def test_line_buffered_answers_before_the_document_ends(translate):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "bufsize": 1}
    with subprocess.Popen([*COMMAND, *translate, "--line-buffered"], **pipes) as process:
        for line, expected in zip(TEXT.splitlines(True), TRANSLATION.splitlines(True), strict=True):
            process.stdin.write(line)
            assert process.stdout.readline() == expected
    assert process.returncode == 0
