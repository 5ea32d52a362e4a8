import random

import pytest

from marian_wmt.corpus.joining import join
from marian_wmt.document.sentences import split_sentences

CASES = [
    ("cs", "Přijde 5. 1. 2020 na 1. FC Brno.|Karel IV. Lucemburský nepřišel.|Proč?"),
    ("cs", "Např. MUDr. J. K. Novák z tzv. Staré gardy (nar. 1950) to ví.|„Ano!“|Vyhráli 3:2.|Konec."),
    ("cs", "Bylo to v roce 1989.|Nemáme čas.|Viz čl. 5 a str. 12."),
    ("cs", "„Kde jsi?“ zeptal se... a odešel."),
    ("pl", "Prof. Nowak mieszka przy ul. Długiej od 3. Maja.|W 1990 r. Polska miała ok. 38 mln ludzi.|Tak."),
    (
        "en",
        "Mr. Smith met Gen. J.R. Lee of the U.S. Army on Sept. 11.|He was 25.|No. 5 said no.|It cost $3.50.",
    ),
    ("en", '1. Open the lid.|"Why?"|(Nobody knows.)|Visit example.com now!|2019 was good.'),
    ("en", "A headline without a stop Then the text goes on"),
    ("de", "Am 3. Oktober kam Dr. Müller.|Er blieb."),
    ("ja", "犬が走る。|「どこ？ここ。」と聞いた。|本当？|「はい。」|彼は言った。|ということで、終わり。"),
    ("ja", "本当？と聞いた。|「行く。」の意味は3.5倍（注。）だ。"),
    (None, "Dr. Novák came on 5. May.|Prof. Li did not."),
]


@pytest.mark.parametrize(("language", "marked"), CASES)
def test_sentences_end_where_marked(language, marked):
    sentences = marked.split("|")
    text = "".join(sentences) if language == "ja" else " ".join(sentences)
    assert split_sentences(text, language) == sentences


@pytest.mark.parametrize("seed", range(20))
def test_splitting_loses_nothing_and_cuts_only_after_punctuation(seed):
    generator = random.Random(seed)
    marks = ["Ab", "word", "Dr", "5", "犬", "と", " ", " ", *'..!?…。！"()「」']
    text = " ".join("".join(generator.choices(marks, k=500)).split())
    sentences = split_sentences(text, generator.choice(["cs", "en", "ja", None]))
    assert join(sentences).replace(" ", "") == text.replace(" ", "")
    assert len(sentences) > 1
    assert all(sentence.rstrip('")」')[-1] in ".!?…。！" for sentence in sentences[:-1])
