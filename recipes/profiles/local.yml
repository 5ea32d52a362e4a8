# This machine, with the Marian of the wheel. The default.
