# Transformer Big with NICT's Fairseq settings, in Marian's options.
extends: fairseq-base
dim-emb: 1024
transformer-dim-ffn: 4096
transformer-heads: 16
transformer-dropout: 0.3

mini-batch-words: 64000
optimizer-delay: 8
after: 100e
