"""Translate ordinary text with a model folder."""
