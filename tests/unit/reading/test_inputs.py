"""Each corpus format, as it is published and as people save it."""

import csv
import io
import os
import threading
from html import escape
from random import Random

import pytest
from xopen import xopen

from marian_wmt.core.errors import UserError
from marian_wmt.corpus.inputs import open_corpus
from marian_wmt.corpus.labels import read_documents
from marian_wmt.corpus.test_sets import load_evaluation
from marian_wmt.corpus.text import read_lines

PAIR = ("cs", "en")
ROWS = [("pes", "a dog"), ('"kůň"', "a horse")]
CZENG = (
    "news-d1-f0-s1\t0.8412\t1.0000\t0.9000\tpes\ta dog\nnews-d1-f0-s2\t0.5\t1.0\t1.0\tkůň\ta horse\n\n"
    "news-d1-f0-s4\t1\t1\t1\tlev\ta lion\nweb-d2-f0-s1\t1\t1\t1\tvlk\ta wolf\n\n"
)
XML = """<dataset id="t"><doc id="d" origlang="cz"><src lang="cs" translator="X"><p><seg id="1">jedna</seg>
<seg id="2">dvě</seg></p></src><ref lang="en" translator="B"><seg id="2">Two</seg><seg id="1">One</seg></ref>
<ref lang="en" translator="A"><seg id="1">one</seg><seg id="2"/></ref></doc>
<doc id="suite" origlang="en" testsuite="x"><src lang="cs"><seg id="1">tři</seg></src></doc></dataset>"""


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        with xopen(tmp_path / name, "wb", threads=0) as file:
            file.write(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


def text(corpus):
    return [tuple(cell.decode() for cell in row) for row in corpus.rows()]


def tmx(*units):
    variants = ("".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in u.items()) for u in units)
    return f'<tmx version="1.4"><header/><body>{"".join(f"<tu>{v}</tu>" for v in variants)}</body></tmx>'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv.gz", 'pes\ta dog\n"kůň"\ta horse\n'),
        ("a.txt.xz", '\ufeffpes\ta dog\r\n"kůň"\ta horse'),
        ("A.TSV.bz2", 'pes\ta dog\t\t\n"kůň"\ta horse\t\t\n'),
        ("europarl.en-cs.tsv.zst", 'a dog\tpes\na horse\t"kůň"\n'),
        ("a.tsv", '\nid\tEnglish\tCZ\tnote\n1\ta dog\tpes\n2\ta horse\t"kůň"\tbig\n'),
        ("pandas.tsv", 'pes\ta dog\n"""kůň"""\ta horse\n'),
        ("r.tsv", '"en"\t"cs"\n"a dog"\t"pes"\n"a horse"\t"""kůň"""\n'),
        ("a.tsv", 'Source\tTarget\npes\ta dog\n"kůň"\ta horse\n'),
    ],
)
def test_tsv(save, name, content):
    corpus = open_corpus([save(name, content)], PAIR, or_mono=True, strict=True)
    assert (text(corpus), corpus.labels, corpus.flaws) == (ROWS, (), {})


def test_a_tsv_row_that_lacks_a_column_or_has_one_more_is_counted_and_the_rest_stay_aligned(save):
    path = save("a.tsv", "a\tA\nb\nc\tC\nd\tD\tD\n\ne\t\nf\tF\n")
    corpus = open_corpus([path], PAIR)
    assert text(corpus) == [("a", "A"), ("b", ""), ("c", "C"), ("d D D", ""), ("", ""), ("e", ""), ("f", "F")]
    assert corpus.flaws == {"with too few columns": 1, "with too many columns": 1}
    with pytest.raises(UserError, match=r"a.tsv, line 2: expected 2 columns, not 1"):
        text(open_corpus([path], PAIR, strict=True))


def test_odd_rows_deep_in_a_tsv_file_are_found_under_their_own_numbers(save):
    plain = "A\ta\n" * 500
    path = save("a.tsv", f'en\tcs\n{plain}B\t"""b"""\n{plain}C\n{plain}')
    rows = [("a", "A")] * 500
    assert text(open_corpus([path], PAIR)) == [*rows, ('"b"', "B"), *rows, ("C", ""), *rows]
    with pytest.raises(UserError, match=r"a.tsv, line 1003: expected 2 columns, not 1"):
        text(open_corpus([path], PAIR, strict=True))


def test_a_title_does_not_hide_the_header(save):
    assert text(open_corpus([save("a.tsv", "Pets\nen\tcs\na dog\tpes\n")], PAIR)) == ROWS[:1]


def test_further_columns_need_names(save):
    path = save("a.tsv", '1.2\ta dog\tpes\td1\tx\n1.1\ta horse\t"kůň"\n' * 2)
    with pytest.raises(UserError, match=r"has 5 columns.*`columns: "):
        open_corpus([path], PAIR)
    corpus = open_corpus([path], PAIR, columns=["score", "en", "cs", "documents"])
    assert (text(corpus)[:2], corpus.labels) == ([(*ROWS[0], "d1"), (*ROWS[1], "")], ("documents",))


def test_one_plain_file_is_monolingual_tabs_and_all(save):
    path = save("a.txt", "pes\nkůň\ta lev\nvlk\n")
    corpus = open_corpus([path], PAIR, or_mono=True)
    assert (corpus.languages, text(corpus)) == (("cs",), [("pes",), ("kůň\ta lev",), ("vlk",)])
    with pytest.raises(UserError, match="no tabs between cs and en"):
        open_corpus([path], PAIR)


def test_sides_of_unequal_length_are_refused_with_both_counts(save):
    with pytest.raises(UserError, match=r"a.cs has 3, .*a.en has 2"):
        text(open_corpus([save("a.cs", "a\nb\nc\n"), save("a.en", "a\nb\n")], PAIR))


def test_czeng_keeps_its_scores_and_document_breaks(save):
    path = save("czeng20-train.gz", CZENG + "web-d3-f0-s1\t1\t1\t1\tcut off\n")
    corpus = open_corpus([path], ("en", "cs"), or_mono=True)
    assert corpus.labels == ("documents", "scores")
    assert text(corpus)[:4] == [
        ("a dog", "pes", "news-d1-f0-s1", "0.8412\t1.0000\t0.9000"),
        ("a horse", "kůň", "news-d1-f0-s1", "0.5\t1.0\t1.0"),
        ("a lion", "lev", "news-d1-f0-s4", "1\t1\t1"),
        ("a wolf", "vlk", "web-d2-f0-s1", "1\t1\t1"),
    ]
    assert corpus.flaws == {"with too few columns": 1}
    assert [row[0] for row in text(open_corpus([path], ["cs"]))] == ["pes", "kůň", "lev", "vlk", ""]
    with pytest.raises(UserError, match="holds cs and en, not pl and en"):
        open_corpus([path], ("pl", "en"))


def test_tmx_with_regions_inline_tags_and_missing_sides(save):
    marked = (
        'a <bpt i="1">&lt;b&gt;</bpt><hi>big</hi><ept i="1">&lt;/b&gt;</ept>\n  dog<!-- x --><ph>{1}</ph>'
    )
    content = tmx(
        {"EN-gb": marked, "de": "Hund", "cs-CZ": "pes"}, {"en": "alone"}, {"cs": "a&amp;b", "en": "c"}
    )
    corpus = open_corpus([save("memory", content)], PAIR)
    assert (text(corpus), corpus.flaws) == (
        [("pes", "a big dog"), ("", "alone"), ("a&b", "c")],
        {"without cs": 1},
    )
    old = '<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx11.dtd">' + content
    corpus = open_corpus([save("a.TMX", old.replace("xml:lang", "lang").encode("utf-16"))], PAIR, strict=True)
    assert (text(corpus), corpus.flaws) == ([("pes", "a big dog"), ("a&b", "c")], {"without cs": 1})


def test_tmx_never_gives_one_region_for_another(save):
    path = save(
        "a.tmx", tmx({"pt-PT": "cão", "pt-BR": "cachorro", "en": "dog"}, {"pt-PT": "gato", "en": "cat"})
    )
    assert text(open_corpus([path], ("pt_br", "en"))) == [("cachorro", "dog"), ("", "cat")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tmx({"de": "a", "en-US": "b"}), "no <tu> in cs and en.*--pair: the file holds de, en-US"),
        (tmx({"cs": "a", "en": "\nb & c"}), "line 2: not well-formed"),
        (tmx({"cs": "a", "en": "b"})[:-10], "not well-formed"),
        ('<!DOCTYPE tmx [<!ENTITY x "y">]>' + tmx({"cs": "&x;", "en": "b"}), "&x; are not expanded"),
    ],
)
def test_bad_tmx(save, content, message):
    with pytest.raises(UserError, match=message):
        text(open_corpus([save("a.tmx", content)], PAIR))


def test_xml_with_two_references_a_test_suite_and_a_translated_source(save):
    path = save("a.xml", XML)
    corpus = open_corpus([path], PAIR, strict=True)
    assert text(corpus) == [("jedna", "one", "d", "cs")]
    assert (corpus.reference, corpus.flaws) == ("A", {"untranslated": 1, "in test suites": 1})
    backwards = open_corpus([path], ("en", "cs"), strict=True, reference="b")
    assert text(backwards) == [("One", "jedna", "d", "cs"), ("Two", "dvě", "d", "cs")]
    with pytest.raises(UserError, match=r"no reference 'C'. Choose from: A, B"):
        text(open_corpus([path], PAIR, reference="C"))
    with pytest.raises(UserError, match="in en, not in pl"):
        text(open_corpus([path], ("cs", "pl")))


def test_real_files(shared_data):
    folder = shared_data / "formats"
    memory = open_corpus([folder / "tico19.en-fr.tmx.gz"], ("fr", "en"))
    assert (len(text(memory)), memory.flaws) == (3071, {})
    assert 2000 < memory.expected_lines < 4500

    japanese = text(open_corpus([folder / "newstest2021.ja-en.all.xml.gz"], ("ja", "en"), strict=True))
    assert (len(japanese), {row[3] for row in japanese}) == (1005, {"ja"})

    sides = [folder / f"newstest2019-ende-{side}.sgm.gz" for side in ("src.en", "ref.de")]
    forwards, backwards = text(open_corpus(sides, ("en", "de"))), text(open_corpus(sides[::-1], ("de", "en")))
    assert forwards == [(english, german, *labels) for german, english, *labels in backwards]
    assert len(forwards) == sum("<seg" in line for line in read_lines(sides[0]))
    with pytest.raises(UserError, match="one side of a set"):
        text(open_corpus(sides[:1], ("en", "de")))
    with pytest.raises(UserError, match="source in en, not in de"):
        text(open_corpus(sides, ("de", "en")))

    details = shared_data / "wmt20" / "newstest2020.pl-en.details.gz"
    assert list(read_documents(details)) == [line.split("\t")[3] for line in read_lines(details)]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("7\n7\n\n8 b\n", ["7", "7", "", "8 b"]),
        ("news\ta\nnews\ta\nnews\tb\nchat\tc\n", [*"aabc"]),
        ("news\t1\t1\nnews\t1\t2\nnews\t2\t1\nchat\t3\t1\nchat\t3\t2\n", [*"11233"]),
        ("1\tnews\ta\t1\n2\tnews\ta\t2\n", [*"aa"]),
    ],
)
def test_document_ids_are_found_among_other_columns(save, content, ids):
    assert list(read_documents(save("ids", content))) == ids


def test_a_pipe_loses_no_line(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["pes\ta dog\n" * 20_000], daemon=True).start()
    assert text(open_corpus([pipe], PAIR, or_mono=True)) == ROWS[:1] * 20_000


@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_back_any_text(save, seed):
    random, marks = Random(seed), [*"až語 \"'<>&;\u2028\x85\xa0", "<seg>", "&amp;", "]]>"]
    rows = [tuple(f"x{''.join(random.choices(marks, k=30))}x" for _ in PAIR) for _ in range(3000)]
    files = {
        "a.tsv": "".join(f"{cs}\t{en}\n" for cs, en in rows),
        "czeng": "".join(f"d-s1\t1\t1\t1\t{cs}\t{en}\n" + "\n" * random.randrange(2) for cs, en in rows),
        "a.tmx": tmx(*({"en": escape(en), "cs": escape(cs)} for cs, en in rows)),
    }
    for name, content in files.items():
        assert [row[:2] for row in text(open_corpus([save(name, content)], PAIR))] == rows


@pytest.mark.parametrize("seed", range(6))
def test_a_line_break_in_a_spreadsheets_cell_is_a_space(save, seed):
    chance = Random(seed)
    words = [["pes", "a dog"], ['"kůň"', 'a "horse'], ["lev", "a lion"]]
    rows = [
        ["\n".join([w] * chance.choice([1, 1, 1, 2, 3])) for w in chance.choice(words)] for _ in range(600)
    ]
    saved = io.StringIO()
    csv.writer(saved, "excel-tab").writerows([["cs", "en"], *[["vlk", "a wolf"]] * 200, *rows])
    corpus = open_corpus([save("sheet.tsv", saved.getvalue())], PAIR)
    assert text(corpus)[200:] == [tuple(cell.replace("\n", " ") for cell in row) for row in rows]
    assert not corpus.flaws


def test_a_quotation_that_runs_over_whole_rows_leaves_them_apart(save):
    rows = [("pes", '"A dog.'), ('kůň"', 'A horse."')]
    assert text(open_corpus([save("a.tsv", "\n".join(map("\t".join, rows)))], PAIR)) == rows


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ('The dog sleeps<ph type="lb"/>in the garden', "The dog sleeps in the garden"),
        ("It sleeps. <ph>&lt;br/&gt;</ph> It barks<ph>{1}</ph>.", "It sleeps. It barks."),
        ('<bpt i="1">&lt;b&gt;</bpt>D<ept i="1">&lt;/b&gt;</ept>og', "Dog"),
        ('one<ept i="1">&lt;/li&gt;</ept><bpt i="2">&lt;li&gt;</bpt>two', "one two"),
        ("one<ut>\\par </ut>two", "one two"),
    ],
)
def test_a_code_in_tmx_that_parts_words_leaves_a_space(save, segment, expected):
    assert text(open_corpus([save("a.tmx", tmx({"slk": "pes", "en": segment}))], ("sk", "en"))) == [
        ("pes", expected)
    ]


def test_xml_whose_documents_come_from_both_directions_has_every_reference(save):
    document = '<doc id="{0}" origlang="{1}"><src lang="cs"{2}><seg id="1">s{0}</seg></src>'
    document += '<ref lang="en"{3}><seg id="1">r{0}</seg></ref></doc>'
    documents = document.format(1, "en", ' translator="A"', "") + document.format(
        2, "cs", "", ' translator="A"'
    )
    path = save("dev.xml", f'<dataset id="t">{documents}</dataset>')
    corpus = open_corpus([path], PAIR, strict=True)
    assert (text(corpus), corpus.flaws) == ([("s1", "r1", "1", "en"), ("s2", "r2", "2", "cs")], {})
    texts = load_evaluation([str(save("out", "a\nb\n"))], [str(path)])
    assert (texts.references, corpus.revision) == ({f"A in {path}": ["r1", "r2"]}, 1)


@pytest.mark.parametrize(
    ("name", "content", "revision"),
    [
        ("a.tsv", "pes\ta dog\n", 0),
        ("a.tsv", "\nid\tEnglish\tcs-CZ\n1\ta dog\tpes\n", 0),
        ("a.tsv", "Source text\tTarget text\npes\ta dog\n", 1),
        ("a.tmx", tmx({"cs": "pes", "en": "a dog"}), 0),
        ("a.tmx", tmx({"cs": "pes", "en": "a<ph/>dog"}), 1),
        ("a.xml", XML, 0),
        ("czeng", CZENG, 0),
    ],
)
def test_only_files_that_are_read_differently_than_in_0_3_0_get_a_new_key(save, name, content, revision):
    assert open_corpus([save(name, content)], PAIR).revision == revision
