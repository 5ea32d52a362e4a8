"""A generated corpus of English with Czech, Polish or Japanese."""
