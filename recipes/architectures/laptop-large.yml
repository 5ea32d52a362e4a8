# What two cores train in an hour or more.
extends: laptop-medium
enc-depth: 4
dim-emb: 256
transformer-dim-ffn: 1024
transformer-heads: 8

learn-rate: 0.0012
lr-warmup: 200
mini-batch-words: 1200
