from marian_wmt.cleaning import letter_model
from marian_wmt.cleaning.letter_model import looks_foreign

CZECH = ["Příliš žluťoučký kůň úpěl ďábelské ódy, a pes běžel přes pole.".encode()] * 5


def test_the_model_of_a_languages_spelling_is_built_once(monkeypatch):
    assert looks_foreign(CZECH, "en", ["cs"])
    monkeypatch.delattr(letter_model.LetterModel, "learn")
    assert not looks_foreign(CZECH, "cs", ["en"])
