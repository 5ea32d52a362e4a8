# For the demo and for tests: it learns a toy language in seconds.
enc-depth: 1
dec-depth: 2
dim-emb: 64
transformer-dim-ffn: 128
transformer-heads: 4
transformer-dropout: 0.1
max-length: 100

learn-rate: 0.008
lr-warmup: 200
lr-decay-inv-sqrt: [200]
mini-batch-words: 400
maxi-batch: 100

disp-freq: 25u
save-freq: 25u
valid-freq: 200u
