"""Models in and out: the folders of transformers, CTranslate2 and plain Marian."""
