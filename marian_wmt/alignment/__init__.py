"""Word alignment and lexical translation tables."""
