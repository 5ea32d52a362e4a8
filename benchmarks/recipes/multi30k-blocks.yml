title: Shuffled against block order, with and without averaging
extends: cs-en-tbt

presets:
  warm:  # drawn weights, and a final training that goes on from the baseline
    arch: small
    language_id: off
    max_vocab_size: 8k
    baseline_length: 4000u
    reverse_length: 4500u
    final_length: 11000u
    mono_lines: 200k
    shards: 4
    warm_start: baseline_model
    authentic_share: 0.33

steps:
  block_mix:       {do: mix, authentic: clean, back_translated: back, authentic_share: $authentic_share, order: blocks}
  blocks:          {do: train, data: block_mix, arch: $arch, init: $warm_start, windows: [1, 8], marian: {after: $final_length, early-stopping: 0}}
  blocks_last:     {do: checkpoint, of: blocks}
  blocks_averaged: {do: checkpoint, of: blocks, average: 8}
  blocks_best_one: {do: checkpoint, of: blocks, point: best}
  blocks_best:     {do: checkpoint, of: blocks, average: 8, point: best}
  report:
    systems:
      baseline: last  # shuffled, not averaged
      unaveraged: null
      final: final    # shuffled and averaged
      blocks_last: blocks_last
      blocks_averaged: blocks_averaged
      blocks_best_one: blocks_best_one
      blocks_best: blocks_best
