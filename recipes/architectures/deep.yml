# CUNI-DocTransformer's shape: Transformer Big with 12 encoder layers.
extends: big
enc-depth: 12
transformer-depth-scaling: true  # a deep post-norm encoder diverges easily without it
