"""Fit a recipe to the work that is available: the models' sizes, and with `minutes` the lengths too."""
