# What two cores can train in an hour.
enc-depth: 2
dec-depth: 2
dim-emb: 128
transformer-dim-ffn: 512
transformer-heads: 4
transformer-dropout: 0.1
max-length: 100

learn-rate: 0.003
lr-warmup: 600
lr-decay-inv-sqrt: [600]
mini-batch-words: 1000
mini-batch: 300  # times maxi-batch is the window that is sorted by length: a wide one wastes less on padding
maxi-batch: 100

disp-freq: 50u
save-freq: 150u
valid-freq: 500u
early-stopping: 5
