"""A stored model that was trained on none of it translates real text."""

import re

import pytest
from commands import refuse
from manual import follow

import marian_wmt
from marian_wmt import Hardware

CASES = {
    "Muž kupuje lampu. Žena čte knihu.": "A man is buying a lamp. A woman is reading a book.",
    "ŽENA ČTE KNIHU.": "A WOMAN IS READING A BOOK.",
    "Žena Čte Knihu.": "A Woman Is Reading A Book.",
    "5 Psů Běží Po Trávě.": "5 Dogs Running In The Grass.",
    "Žena čte KNIHU.": "A woman is reading a BOOK.",
    "ŽENA ČTE <b>KNIHU</b> (www.Example.org/Ab).": "A WOMAN IS READING A <b>BOOK</b> (www.Example.org/Ab).",
    **{
        line: line for line in ("-", "7", "2024", "12:30", "1\xa0000 €", "https://example.org/psi/index.html")
    },
    "Dvě děti si hrají v parku 😀🎉.": "Two children are playing in a park 😀🎉.",
    "Muž {0} jede na kole s {1} psy.": "A man {0} is riding a bicycle with {1} dogs.",
    'Muž v <b>červené</b> košili jede na <a href="/kolo">kole</a>.': (
        'A man in a <b>red</b> shirt is riding a <a href="/kolo">bicycle</a>.'
    ),
    "- Žena čte knihu.": "- A woman is reading a book.",
    "12. Žena čte knihu. Dítě spí.": "12. A woman is reading a book. A child is sleeping.",
    "(2) <b>Žena</b> čte knihu.": "(2) A <b>woman</b> is reading a book.",
    "Žena drží ceduli s nápisem 東京.": "A woman is holding a sign that says 東京.",
    "<p>Žena <i>čte knihu. Dítě</i> spí.</p>": (
        "<p>A woman <i>is reading a book. A child</i> is sleeping.</p>"
    ),
    "Žena čte knihu.\r\n\r\n  Dítě spí.\n": "A woman is reading a book.\r\n\r\n  A child is sleeping.",
}


@pytest.fixture(scope="module")
def model(shared_data):
    return shared_data.parent / "models" / "multi30k-baseline"


@pytest.fixture(scope="module")
def translator(model):
    return marian_wmt.load(model, hardware=Hardware(1))


@pytest.mark.parametrize("source", CASES)
def test_each_kind_of_real_text(translator, source):
    assert translator.translate([source]) == [CASES[source]]


def test_marian_keeps_the_same_things(model):
    sources = list(CASES)
    output = marian_wmt.load(model, engine="marian", hardware=Hardware(1)).translate(sources)
    kept = re.compile(r"<b>\w+</b>|<[^<>]*>|\{\d\}|[^ -~]+|\b[A-Z]{2,}\b|\S*example\S*")
    assert [kept.findall(line) for line in output] == [kept.findall(CASES[line]) for line in sources]


@pytest.mark.parametrize("mark", "\xad\u200b\u200c\u200d\u200e\u2060\ufeff\ufe0f")
def test_invisible_characters_make_no_difference(translator, mark):
    clean, marked = translator.translate(["Pes běží po louce.", f"Pes bě{mark}ží po lou{mark}ce."])
    assert marked == clean


def test_terms_match_inflected_and_capitalised_forms(translator):
    terms = {"pes": "hound", "červená košile": "crimson blouse", "kolo": "e-bike", "Žena": "lady"}
    lines = ["Muž v červené košili jede na <b>kole</b>.", "ŽENA SE DÍVÁ NA PSA.", "Muž jí pesto.", "Pes spí."]
    shirt, loud, pesto, _ = translator.translate(lines, glossary=terms)
    assert shirt == "A man in a crimson blouse is riding an <b>e-bike</b>."
    assert loud == "A LADY IS LOOKING AT A HOUND."
    assert [pesto] == translator.translate(lines[2:3])
    assert "dog" in translator.translate(lines[3:])[0]


@pytest.mark.parametrize(
    ("behaviour", "source"),
    [
        ("splitting", "Muž kupuje lampu. Žena čte knihu."),
        ("breaks", "Muž kupuje\nlampu."),
        ("invisible", "Pes bě\xadží po lou\xadce."),
        ("casing", "ŽENA ČTE KNIHU."),
        ("copying", "Dítě spí 😀."),
        ("tags,copying", "Žena čte <b>knihu</b>."),
    ],
)
def test_each_behaviour_can_be_switched_off(translator, behaviour, source):
    on, off, bare = (translator.translate([source], without=names) for names in ((), behaviour, ["all"]))
    assert on != off == bare


def test_real_tags_keep_their_structure(translator, shared_data):
    from lxml import etree

    from marian_wmt.corpus.text import read_lines

    def structure(line):
        elements = etree.fromstring(f"<line>{line}</line>").iter()
        return sorted((parent.tag, child.tag) for parent in elements for child in parent)

    sources = list(read_lines(shared_data / "markup" / "dev.en.gz"))[::20]
    assert list(map(structure, translator.translate(sources))) == list(map(structure, sources))


def test_the_how_to_works_as_printed(model, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs" / "mine").symlink_to(model)
    assert len(follow("translate-real-text", tmp_path)) == 10


def test_the_command_refuses_a_wrong_name_and_spares_the_glossary(model, tmp_path):
    assert "casing" in refuse("translate", model, "--without", "case", stdin="Pes.\n")
    (terms := tmp_path / "terms.tsv").write_text("pes\thound\n")
    assert str(terms) in refuse("translate", model, "--glossary", terms, "-o", terms, stdin="Pes.\n")
    assert terms.read_text() == "pes\thound\n"
