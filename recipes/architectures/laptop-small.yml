# What one core trains in minutes. Without a GPU, the built-in trainer does it.
trainer: auto
prime: spelling
enc-depth: 2
dec-depth: 2
dim-emb: 128
transformer-dim-ffn: 256
transformer-heads: 4
transformer-dropout: 0.1
max-length: 200

learn-rate: 0.002
lr-warmup: 50
mini-batch-words: 1000
min-updates: 600

disp-freq: 1%
save-freq: 2%
valid-freq: 10%

# Only Marian reads these.
lr-decay-inv-sqrt: [10%]
mini-batch: 300
maxi-batch: 100
