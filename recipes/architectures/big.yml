# Transformer Big, with CUNI's length limit and batches per update.
enc-depth: 6
dec-depth: 6
dim-emb: 1024
transformer-dim-ffn: 4096
transformer-heads: 16
transformer-dropout: 0.1
max-length: 150

learn-rate: 2e-4
lr-warmup: 8000
lr-decay-inv-sqrt: [8000]
optimizer-params: [0.9, 0.998, 1e-9]
mini-batch-fit: true
optimizer-delay: 8  # batches per update, however many devices share them
mini-batch: 1000
maxi-batch: 1000

disp-freq: 100u
save-freq: 5000u
valid-freq: 5000u
early-stopping: 10
