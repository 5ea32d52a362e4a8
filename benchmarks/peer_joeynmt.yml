# JoeyNMT's settings for `peer.py`. They are those of its `transformer_small.yaml`, except where a comment says otherwise.
# That file's lengths and batches are for a toy corpus, so the lines marked IWSLT follow its `iwslt14_deen_bpe.yaml`.
name: multi30k
joeynmt_version: 2.3.0
model_dir: model
use_cuda: false
random_seed: 42

data:
  train: train
  dev: dev
  test: test
  dataset_type: plain
  src: &side
    lang: cs
    level: bpe
    lowercase: false
    max_length: 62  # IWSLT
    voc_file: pieces.txt
    tokenizer_type: sentencepiece
    tokenizer_cfg: {model_file: pieces.model}
  trg: {<<: *side, lang: en}

model:
  initializer: xavier_uniform
  embed_initializer: xavier_uniform
  bias_initializer: zeros
  tied_embeddings: true  # IWSLT
  tied_softmax: true
  encoder: &stack
    type: transformer
    num_layers: 3
    num_heads: 4
    hidden_size: 64
    ff_size: 128
    embeddings: {embedding_dim: 64, scale: true}
    dropout: 0.1
    layer_norm: pre
    activation: relu
  decoder: *stack

training:
  optimizer: adam
  adam_betas: [0.9, 0.999]
  learning_rate: 0.005
  scheduling: exponential  # its plateau schedule would wait longer than the run lasts
  decrease_factor: 0.8  # for each epoch
  clip_grad_val: 1.0
  normalization: batch
  label_smoothing: 0.0
  batch_size: 1024  # with padding; faster on one core than 250 or 4,096
  batch_type: token
  shuffle: true
  epochs: 1000  # the clock ends the training
  validation_freq: 1000000  # the checkpoints are scored afterwards
  logging_freq: 100

testing:
  beam_size: 5
  beam_alpha: 1.0
  batch_size: 1024  # IWSLT
  batch_type: token  # IWSLT
  max_output_length: 100  # IWSLT
