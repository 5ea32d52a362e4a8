# What one core trains in minutes. Primed weights need small steps, and next to no warm-up.
prime: true
enc-depth: 2
dec-depth: 2
dim-emb: 128
transformer-dim-ffn: 512
transformer-heads: 4
max-length: 100

learn-rate: 0.0015
lr-warmup: 60
lr-decay-inv-sqrt: [400]
mini-batch-words: 400
mini-batch: 300  # times maxi-batch is the window that is sorted by length: a wide one wastes less on padding
maxi-batch: 100
min-updates: 1500

disp-freq: 1%
save-freq: 1.5%
valid-freq: 20%
