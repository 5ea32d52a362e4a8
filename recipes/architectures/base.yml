# Transformer Base, with NICT's Marian settings.
enc-depth: 6
dec-depth: 6
dim-emb: 512
transformer-dim-ffn: 2048
transformer-heads: 8
transformer-dropout: 0.1
max-length: 120

learn-rate: 3e-4
lr-warmup: 16000
lr-decay-inv-sqrt: [16000]
mini-batch-fit: true
optimizer-delay: 4  # batches per update, however many devices share them
mini-batch: 1000
maxi-batch: 1000

disp-freq: 100u
save-freq: 1000u
valid-freq: 5000u
early-stopping: 5
