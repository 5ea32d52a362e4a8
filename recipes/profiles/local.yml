# This machine, with the default Marian.
marian: null
