# A student that two cores train in ten minutes. Greedy decoding spends most in the decoder, so that is small.
extends: laptop-small
enc-depth: 2
dec-depth: 1
dim-emb: 192
transformer-dim-ffn: 384
transformer-heads: 6
max-length: 150

label-smoothing: 0  # a teacher's translations are smooth already
learn-rate: 0.001
lr-warmup: 100
transformer-dropout: 0
lr-decay-inv-sqrt: [15%]
