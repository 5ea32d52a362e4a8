# Transformer Base, primed, with a schedule in shares of the training's length, so that it suits a corpus of any size.
extends: base
prime: true
lr-warmup: 8%
lr-decay-inv-sqrt: [8%]
min-updates: 5000

disp-freq: 0.5%
save-freq: 1%
valid-freq: 2%
early-stopping: 5  # so the best checkpoint is the 11th from the end, and its window is among the 16 that are kept
