import pytest

from marian_wmt.document.settings import Settings
from marian_wmt.translation.documents import Documents


@pytest.mark.parametrize("code", ["cs", "ces", "cs_cz"])
def test_any_spelling_of_a_language_gets_its_sentence_rules(code):
    def marked(texts, progress):
        return (f"[{text}]" for text in texts)

    layer = Documents(Settings(None, split=True), code)
    lines = layer.stream(marked, len, 100, None, False, ["Přišel 5. Května. Pak odešel."], None)
    assert list(lines) == ["[Přišel 5. Května.] [Pak odešel.]"]
