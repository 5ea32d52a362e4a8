# A student that two cores train in twenty minutes. Greedy decoding spends most in the decoder, so that is small.
extends: primed-small
enc-depth: 3
dec-depth: 1
dim-emb: 192
transformer-dim-ffn: 512
transformer-decoder-dim-ffn: 384
transformer-heads: 6
max-length: 150

label-smoothing: 0  # a teacher's translations are smooth already
learn-rate: 0.001
lr-warmup: 100
lr-decay-inv-sqrt: [15%]
mini-batch-words: 1000
valid-freq: 10%
