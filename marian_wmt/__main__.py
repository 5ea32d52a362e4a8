"""`python -m marian_wmt`."""

from marian_wmt.cli.app import main

main()
