"""Sentence boundaries, and translating with context."""
