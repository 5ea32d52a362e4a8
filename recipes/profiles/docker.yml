# This machine, with the Marian of the image that `marian-wmt engine build` makes.
marian: docker:marian-wmt
