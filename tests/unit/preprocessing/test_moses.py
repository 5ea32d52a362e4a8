"""The chain gives what sacremoses gives, and undoes it."""

import random
from itertools import islice

import pytest
from sacremoses import MosesPunctNormalizer, MosesTokenizer, MosesTruecaser

from marian_wmt.core import memo
from marian_wmt.corpus.text import read_lines
from marian_wmt.preprocessing.chain import Chain
from marian_wmt.preprocessing.learning import Learner
from marian_wmt.preprocessing.moses import Moses
from marian_wmt.preprocessing.subwords import tidy

WORDS = "a s A b B the The THE Mr No no pp tzv Tzv prof Č ż ß İ 5 10 ² ½ 日 _ x1 DOT MULTI <BT> </s> &amp;"
MARKS = """. . . , , ' ' " " ( ) ... '' ` ´ „ “ ” ‘ ’ ‚ « » – — … - : ; ? ! % / | & < > [ ] @@ 😀"""
PARTS = [*WORDS.split(), *MARKS.split(), *" " * 22, *"\t\r\0\xa0\u2028\u0301"]
ENGLISH = ["So the vaccine for COVID-19 works, he said.", "Then the United States sold an iPhone in states."]


def hostile(count, seed):
    generator = random.Random(seed)
    kinds = [PARTS, [*'aaA5s-     .,,\'""()%:…”„', "Mr"]]  # the second makes near misses of ordinary text
    return ["".join(generator.choices(kinds[n % 2], k=generator.randint(0, 14))) for n in range(count)]


def learnt(folder, language, lines, **settings):
    Learner(bpe=True, most=50, moses=[language], **settings).learn({language: lines}, folder / "x.vocab")
    return Chain.open(folder / f"{language}.chain.json")


def assert_like_sacremoses(folder, language, lines):
    normalizer, tokenizer = MosesPunctNormalizer(language, norm_numbers=False), MosesTokenizer(language)
    tokenised = [tokenizer.tokenize(normalizer.normalize(tidy(line))) for line in lines]
    half = len(lines) // 2
    truecaser = MosesTruecaser()
    truecaser.train(tokenised[:half], save_to=str(folder / "theirs"))
    ours = learnt(folder, language, lines[:half]).side.truecaser
    assert ours.read_text() == (folder / "theirs").read_text()
    moses = Moses(language, ours)
    for line, tokens in zip(lines, tokenised, strict=True):
        assert moses.tokenize(line).split() == truecaser.truecase(" ".join(tokens), use_known=True), line


@pytest.mark.parametrize("language", ["cs", "pl", "en"])
def test_real_news(tmp_path, shared_data, language):
    lines = list(islice(read_lines(shared_data / "ntrex" / f"ntrex.{language}.gz"), 600))
    assert_like_sacremoses(tmp_path, language, lines)


@pytest.mark.parametrize("language", ["cs", "en", "de", "fr"])
def test_hostile_text(tmp_path, language):
    assert_like_sacremoses(tmp_path, language, hostile(2000, language))


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    return learnt(tmp_path_factory.mktemp("en"), "en", ENGLISH, symbols=("¬",))


@pytest.mark.parametrize(
    "line",
    [
        "COVID-19 hit the United States.",
        '"The vaccine works," he said. "The states wait."',
        '"Why?" he said: the vaccine.',
        'It works," he said.',
        'He said it works."',
        "iPhone and/or <BT> & [x] | don't at 10:30 (5%).",
        'The vaccine. ¬ "The states ¬ The end." ¬ ¬ He said',
        "",
    ],
)
@pytest.mark.scenario("truecasing and its reverse keep an acronym, and a capital after a quotation mark")
def test_ordinary_text_comes_back(english, line):
    [pieces] = english.encode([line])
    assert english.decode(pieces).replace("< BT >", "<BT>") == line


def test_each_sentence_is_truecased_and_an_acronym_stays(english):
    [pieces] = english.encode(['"The COVID-19 ¬ The United States'])
    assert english.subwords.decode(pieces) == "&quot; the COVID-19 ¬ the United States"


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("cs", "Řekl: „Dám 10\xa0000 Kč a 2,5 kg.“ Bylo to 5. května 2015."),
        ("cs", "To stačí,“ řekl."),
        ("pl", "„Dam 10\xa0000 zł”, powiedział."),
    ],
)
def test_numbers_are_untouched_and_quotation_marks_are_the_languages(tmp_path, language, line):
    chain = learnt(tmp_path, language, [line])
    assert chain.decode(chain.encode([line])[0]) == line.replace("\xa0", " ")


def test_any_pieces_decode_to_one_printable_line(english):
    generator, pieces = random.Random(1), english.subwords.pieces()[2:] + ["&quot;", "&apos;", "¬"] * 40
    for _ in range(500):
        text = english.decode(generator.choices(pieces, k=generator.randint(0, 9)))
        assert text == tidy(text)


def test_the_memo_is_bounded(monkeypatch):
    monkeypatch.setattr(memo, "ENTRIES", 10)
    lengths = memo.Memo(len)
    assert [lengths["x" * n] for n in range(100)] == list(range(100))
    assert 0 < len(lengths) <= 10
    assert max(map(len, lengths)) == memo.LONGEST_KEY
