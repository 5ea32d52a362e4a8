# What two cores train in an hour or more.
extends: laptop-medium
dim-emb: 256
transformer-dim-ffn: 512
transformer-heads: 8

learn-rate: 0.0013
lr-warmup: 200
mini-batch-words: 1500
