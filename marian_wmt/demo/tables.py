"""Word lists, written compactly: a row ends at `;` or a line break, and `_` is a space inside a form."""


def words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


def table(text: str) -> dict[str, list[str]]:
    """The forms of each row, by the English word that opens it."""
    rows = map(words, text.replace(";", "\n").strip().splitlines())
    return {word: forms for word, *forms in rows}


def glossary(text: str) -> dict[str, str]:
    """A table of words with one form."""
    return {word: form for word, [form] in table(text).items()}
