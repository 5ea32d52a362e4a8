"""A file is read as what it is, or refused with the cause. Text that only looks like markup stays text."""

import io
import json
import random
import tarfile
import zipfile

import pytest
from xopen import xopen

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.formats.detection import InputFile
from marian_wmt.corpus.inputs import every_segment, given_lines, open_corpus, open_source
from marian_wmt.corpus.test_sets import load_evaluation
from marian_wmt.corpus.text import COMPRESSED, read_lines

PAIR = ("cs", "en")


def zipped(member):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(member), "Pes.\n")  # a fixed date: the bytes are in the tests' ids
    return content.getvalue()


def tarred():
    with tarfile.open(None, "w", content := io.BytesIO()) as archive:
        archive.addfile(tarfile.TarInfo("train.cs"))
    return content.getvalue()


REFUSED = [
    ("1\n00:00:01,000 --> 00:00:02,500\nPes.\n\n2\n00:00:03,000 --> 00:00:04,000\nKůň.\n", "SRT"),
    ("00:00:01,000 --> 00:00:02,500\nPes.\n", "SRT"),
    ("0:00:01.000,0:00:02.500\nPes.\n", "SBV"),
    ("{0}{25}Pes.\n{26}{50}Kůň.\n", "MicroDVD"),
    ("# text = Pes spí\n1\tPes" + "\t_" * 8 + "\n2\tspí" + "\t_" * 8 + "\n", "CoNLL-U"),
    ('<seg id="1">Pes.</seg>\n<seg id="2">Kůň.</seg>\n', "<seg> elements"),
    (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n", "git lfs pull"),
    ("WEBVTT - a film\n\nNOTE x\n\n00:01.000 --> 00:02.500\nPes.\n", "WebVTT"),
    ("[Script Info]\nTitle: x\n\n[Events]\nDialogue: 0,Pes.\n", "SSA"),
    ('# Czech\n#, fuzzy\nmsgid ""\nmsgstr ""\n"Language: cs\\n"\n\nmsgid "Dog"\nmsgstr "Pes"\n', "PO file"),
    ('msgctxt "menu"\nmsgid ""\n"Dog"\nmsgid_plural "Dogs"\nmsgstr[0] "Pes"\n', "PO file"),
    ('<?xml version="1.0"?>\n<!-- x -->\n<xliff version="1.2">\n<file/>\n</xliff>\n', "XLIFF"),
    ('<xlf:xliff xmlns:xlf="u"><xlf:file/></xlf:xliff>', "XLIFF"),
    ("<!DOCTYPE html>\n<html lang=cs>\n<body><p>Pes.</p></body></html>\n", "HTML page"),
    ("<!doctype html>\n<title>Pes</title>\n<p>Pes.\n", "HTML"),
    ("<HTML><BODY>Pes.</BODY></HTML>\n", "HTML page"),
    ("<html>\nPes.\n</html>\n", "HTML"),
    ('<div class="a">\n  <p>Pes.</p>\n</div>\n', "root <div>"),
    ('<?xml version="1.0"?>\n<resources><string name="a">Pes</string></resources>\n', "root <resources>"),
    ('{\n  "dog": "Pes.",\n  "horse": "Kůň."\n}\n', "JSON"),
    ('[\n  "Pes.",\n  "Kůň."\n]\n', "JSON"),
    ('[{"doc_id": "d", "hypothesis": "Pes."}]', "JSON"),
    ('{"translation": {"cs": "Pes.", "en": "A dog."}}\n' * 3000, "JSON"),
    (json.dumps({str(n): "Pes." for n in range(20_000)}), "JSON"),
    ("{\\rtf1\\ansi Pes.}", "RTF"),
    (b"%PDF-1.7\n1 0 obj\n", "PDF"),
    (zipped("[Content_Types].xml"), "office document.*CSV"),
    (zipped("mimetype"), "office document"),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(99), "office document"),
    (zipped("train.cs"), "an archive"),
    (tarred(), "an archive"),
    (b"PAR1\x15\x04\x15", "Parquet"),
    (random.Random(1).randbytes(3000), "binary"),
    ("Pes.\tA dog.\n".encode("utf-16"), "line 1: not UTF-8, but UTF-16"),
    ("Pes spí.\nA kůň?\n".encode("utf-16-le"), "UTF-16"),
    (("Pes.\n" + "Kůň.\n" * 9).encode("cp1250"), "line 2: not UTF-8"),
    (b"Pes.\rKocka.\rRyba.\n", "end in CR alone"),
    (b"Pes.\rKocka.\r\n\n", "end in CR alone"),
    (b"Pes.\rKocka.", "end in CR alone"),
    (b"Pes.\r" * 30_000 + b"\n", "end in CR alone"),
]
READERS = {
    "translate": lambda path: open_source(str(path), PAIR),
    "evaluate": lambda path: load_evaluation([str(path)], [str(path)], PAIR),
    "mine, rerank and numbers": lambda path: given_lines(path, ""),
    "clean": lambda path: open_corpus([path], PAIR, or_mono=True),
    "a side of a corpus": lambda path: open_corpus([path, path], PAIR),
    "--exclude": lambda path: list(every_segment(path, PAIR)),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=lambda value: repr(value[:14]))
def test_every_reader_refuses_it_by_name_whatever_it_is_called(tmp_path, content, cause):
    copies = [content]
    if isinstance(content, str):
        copies = [content.encode(), content.replace("\n", "\r\n").encode("utf-8-sig")]
    for name, copy in zip(("a.cs", "a.txt.gz"), copies, strict=False):
        with xopen(tmp_path / name, "wb", threads=0) as file:
            file.write(copy)
        for read in READERS.values():
            with pytest.raises(UserError, match=rf"{name}.*{cause}"):
                read(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "<b>Pes</b> spí.\n<i>Kůň</i> ne.\n",
        "<p>Pes spí.</p>\n<p>Kůň ne.</p>\n",
        "<html> je značka.\nA </html> také.\n",
        "<!DOCTYPE html> stojí na začátku.\n",
        "<BT>\n<BT> Pes.\n",
        "<br>\nPes.\n",
        "<3 tě\n",
        "\tPes spí.\n" * 9,
        "1.\tPes spí.\nKůň ne.\n" * 9,
        "{0} souborů\n{1} složek\n",
        "{name} přišel.\n",
        '{"a": 1} je objekt.\n',
        '{"a": 1}\nTo je objekt.\n',
        '["Ahoj"] řekl.\n',
        "[1] Novák 2020.\n",
        "[Script Info]\nTo je nadpis.\n",
        "1\n2\n3 --> 4\n",
        "WEBVTT je formát.\nPes.\n",
        '# Nadpis\nmsgid "a" je klíč.\n',
        "%PDF-1.7 je hlavička.\n",
        "PK je zkratka.\n",
        "0 ||| Pes. ||| F0= -1 ||| -1\n",
        "Pes\0spí.\nKůň\rne.\n\x1b[0m\x07\n",
        "Pes, kůň\nlev, vlk\n",
        "",
    ],
)
def test_text_that_only_starts_like_a_format_is_text(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode())
    assert list(open_source(str(tmp_path / "a"), PAIR).lines()) == text.split("\n")[:-1]


def test_real_sentences_with_tags_are_text_from_whichever_line_they_start(shared_data, tmp_path):
    paths = (shared_data / "markup").glob("*.gz")
    lines = [line for path in paths for line in read_lines(path)]
    starts = [number for number, line in enumerate(lines) if line.startswith(("<", "{", "["))]
    assert len(starts) > 20
    for start in starts:
        (tmp_path / "a").write_text("\n".join(lines[start : start + 5]))
        assert InputFile(tmp_path / "a").format == "text"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a", '<tmx version="1.4"><body/></tmx>', "TMX"),
        ("a", "d-s1\t1\t1\t1\tPes.\tA dog.\n", "CzEng"),
        ("a", "0 ||| Pes. ||| F0= -1 ||| -1\n0 ||| Psi. ||| F0= -2 ||| -2\n", "n-best list"),
        ("a.tsv", "Pes.\tA dog.\n", "TSV with 2 columns. Add a header"),
        ("a.csv", "Pes.;A dog.\n", "CSV with 2 columns. Add a header"),
        ("a.txt", "Pes.\tA dog.\n" * 4, "TSV with 2 columns. Add a header"),
        ("a.json", '[[1, "Pes."]]', "JSON"),
        ("cs.yml", "cs:\n  dog: Pes\n", "keys and values"),
        ("a.html", "<p>Pes.</p>\n", "HTML page"),
        ("a.json", '{"dog": "Pes.",,}', "JSON"),
    ],
)
def test_a_corpus_or_a_list_is_not_translated_or_scored_as_lines(tmp_path, name, content, kind):
    (path := tmp_path / name).write_text(content)
    for reader in ("translate", "evaluate"):
        with pytest.raises(UserError, match=kind):
            READERS[reader](path)
    assert list(open_source(str(path), PAIR, plain=True).lines()) == content.splitlines()


def test_any_opening_gives_a_format_or_a_message(tmp_path):
    chance, path = random.Random(1), tmp_path / "a"
    pieces = [*'<>{}[]":,;\t\n\r #\\!-?1a\0', "<!--", "<?xml", "<html>", "msgid ", " --> ", " ||| ", "doc_id"]
    outcomes, texts = set(), [content for content, _ in REFUSED if isinstance(content, str)]
    for _ in range(600):
        repeats = chance.choice([1] * 30 + [4000])  # a pattern that backtracks would hang on these
        start = chance.choice(["", "", chance.choice(texts)[: chance.randrange(40)]])
        path.write_bytes((start + "".join(chance.choices(pieces, k=chance.randrange(9))) * repeats).encode())
        try:
            outcomes.add(InputFile(path).format)
        except UserError as error:
            outcomes.add(str(error)[: len(str(path))])
    assert {"text", str(path)} <= outcomes


@pytest.mark.parametrize("ending", ["", *COMPRESSED])
def test_the_length_is_estimated_within_a_quarter(tmp_path, ending):
    chance, path = random.Random(1), tmp_path / f"a{ending}"
    with xopen(path, "wb", threads=0, compresslevel=1) as file:
        file.write(b"".join(chance.randbytes(20).hex().encode() + b"\n" for _ in range(70_000)))
    assert open_corpus([path], ["cs"]).expected_lines == pytest.approx(70_000, rel=0.25)


def test_a_table_that_a_spreadsheet_saved_as_txt_gives_the_column_that_its_header_names(tmp_path):
    (path := tmp_path / "a.txt").write_text("English\tCzech\r\n" + "A dog.\tPes.\r\n" * 3)
    assert list(open_source(str(path), PAIR).lines()) == ["Pes."] * 3
