# Transformer Base with NICT's Fairseq settings, in Marian's options.
extends: base
tied-embeddings-all: false
tied-embeddings: true  # the decoder's input and output

learn-rate: 5e-4
lr-warmup: 4000
lr-warmup-start-rate: 1.7e-7
lr-decay-inv-sqrt: [4000]
mini-batch-fit: false
mini-batch-words: 24000  # of a whole update, which the delay and the devices split
optimizer-delay: 2

save-freq: 5000u
early-stopping: 0
after: 200e
