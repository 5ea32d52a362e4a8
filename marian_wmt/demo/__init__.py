"""A generated Czech-English corpus."""
