"""One file per kind of step: `do: NAME` in a recipe is the class of that name in NAME.py."""
