# NICT's Highway Transformer, as nearly as Marian has it: gates replace the sums and the layer norms.
extends: fairseq-base
transformer-postprocess: dh
transformer-depth-scaling: true
carry-bias: -2  # ours, not Marian's: each gate starts by carrying 88% of its input
