# The size of Bergamot's tiny students, but with self-attention in the decoder, which every export can hold.
extends: primed-large
dec-depth: 2
transformer-dim-ffn: 1536
transformer-dropout: 0
label-smoothing: 0  # a teacher's translations are smooth already
