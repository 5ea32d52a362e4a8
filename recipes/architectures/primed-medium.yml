# What one core trains in under an hour.
extends: primed-small
dim-emb: 192
transformer-dim-ffn: 768
transformer-heads: 6
transformer-dropout: 0.1

learn-rate: 0.0012
lr-warmup: 100
lr-decay-inv-sqrt: [800]
mini-batch-words: 600
valid-freq: 10%
