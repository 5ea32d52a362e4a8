# What one core trains in a quarter of an hour or more.
extends: laptop-small
enc-depth: 3
dim-emb: 192
transformer-dim-ffn: 384
transformer-heads: 6

learn-rate: 0.0015
lr-warmup: 100
