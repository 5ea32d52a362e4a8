# What CUNI's systems share: CzEng 2.0 with its synthetic parts, or else two first models to make such parts.
unused_steps: skip

settings:
  vocab_size: auto
  max_vocab_size: 32k
  vocab_scale: 1
  source_vocab_scale: 1
  byte_fallback: true
  augment: false  # as in the paper
  language_id: default
  warm_start: null  # a model for the final training to start from
  back_translated: back
  forward_translated: forward
  beam: 4
  first_point: last  # of the first trainings, where checkpoints are averaged: last, or best on dev
  point: best        # of the final training, whose end may lie in a dip
  watched_windows: [1, 8]  # sizes of the windows of checkpoints that are scored on dev after each save
  drop_duplicates: true
  clean_shards: 1
  reported_baseline: baseline_model
  reported_sets: null
  paper: null        # published scores

presets:
  demo:
    demo: {train: 2500, mono: 6000}
    first_arch: tiny
    byte_fallback: extra
    language_id: off
    first_length: 900u
    mono_lines: 20k
    shards: 2
    warm_start: baseline_model
    authentic_share: 0.5
  cpu:
    first_arch: &sizes [laptop-small, laptop-medium, laptop-large]
    arch: {extends: *sizes, save-freq: 0.5%}  # so a block of 8 checkpoints is a small part of the training
    watched_windows: []  # the learning rate falls to 0, so the best window is among the last
    max_vocab_size: 24k
    vocab_scale: 2
    source_vocab_scale: 1.25
    byte_fallback: extra
    augment: true
    first_length: 6e,10Mt  # the epochs suit the data, and the target pieces bound the time
    mono_lines: 200k
    shards: 4
    warm_start: baseline_model
    authentic_share: 0.4
  medium:
    first_arch: primed-large
    max_vocab_size: 16k
    first_length: 20e,100000u
    first_point: best  # from here on, the first trainings stop early
    mono_lines: 4M
    shards: 8
    warm_start: baseline_model
    authentic_share: 0.4
  gpu:
    first_arch: base-fitted
    augment: true
    first_length: 30e,100000u
    first_point: best
    mono_lines: 12.5M
    shards: 16
    authentic_share: 0.4
  wmt:
    first_arch: big
    first_length: 300000u
    first_point: best
    mono_lines: 50M
    shards: 100
    authentic_share: 0
    vocab_size: 32k
    language_id: off  # CzEng's makers have filtered by language, and have removed repeated documents
    drop_duplicates: false
    clean_shards: $shards
    reported_baseline: null
    data.train: [{czeng: train, lines: 61M}]
    data.csmono: [{czeng: csmono, lines: 51M}]
    data.enmono: [{czeng: enmono, lines: 76M}]
    data.dev: [{sacrebleu: wmt17}]
    data.test: [{sacrebleu: wmt21}]

steps:
  clean: {do: clean, data: train, language_id: $language_id, duplicates: $drop_duplicates, shards: $clean_shards}
  vocab: {do: subwords, data: clean, size: $vocab_size, max_size: $max_vocab_size,
          scale: $vocab_scale, first_scale: $source_vocab_scale, byte_fallback: $byte_fallback}

  baseline:       {do: train, data: clean, arch: $first_arch, marian: {after: $first_length}, augment: $augment}
  reverse:        {do: train, data: clean, arch: $first_arch, marian: {after: $first_length}, direction: reverse}
  baseline_model: {do: checkpoint, of: baseline, average: 8, point: $first_point, beam: $beam}
  reverse_model:  {do: checkpoint, of: reverse, average: 8, point: $first_point}

  target_mono:   {do: clean, data: mono.target, language_id: $language_id}
  source_mono:   {do: clean, data: mono.source, language_id: $language_id}
  target_sample: {do: sample, data: target_mono, lines: $mono_lines}
  source_sample: {do: sample, data: source_mono, lines: $mono_lines}
  back:          {do: translate, model: reverse_model, data: target_sample, shards: $shards}
  forward:       {do: translate, model: baseline_model, data: source_sample, shards: $shards}

  # CzEng's own synthetic parts take the place of `back` and `forward` under `wmt`.
  real_czech:   &czeng {do: clean, optional: true, data: csmono, language_id: off, duplicates: false, shards: $shards}
  real_english: {<<: *czeng, data: enmono}

  mix:
    do: mix
    authentic: clean
    back_translated: $back_translated
    forward_translated: $forward_translated
    authentic_share: $authentic_share
    order: blocks
  cuni:
    do: train
    data: mix
    arch: $arch
    init: $warm_start
    augment: $augment
    windows: $watched_windows
    marian: {after: $final_length, early-stopping: 0}  # the curve dips in each synthetic block
  last:  {do: checkpoint, of: cuni, beam: $beam}
  final: {do: checkpoint, of: cuni, average: 8, point: $point, beam: $beam}
  fixed: {do: numbers, model: final, tolerance: 0}  # as in the paper, 190 cm is not "six feet"

  report:
    do: report
    systems: {baseline: $reported_baseline, unaveraged: last, final: fixed}
    sets: {<<: $reported_sets}
    paper: {<<: $paper}
