title: One model from parallel text
source: cs  # --pair names your own languages
target: en

settings:
  vocab_size: auto
  max_vocab_size: 32k
  vocab_scale: 1
  source_vocab_scale: 1
  byte_fallback: true
  augment: true  # typos and placeholders
  max_length: null  # in pieces; null takes the architecture's
  language_id: default
  average: 8     # checkpoints
  point: auto    # which are averaged: the best on dev if the training stops early, else the last
  beam: 4
  normalize: 1   # of the length; auto chooses on dev

presets:
  demo:
    arch: tiny
    length: 800u
    byte_fallback: extra  # in a small vocabulary, bytes would take the place of words
    augment: false
    language_id: off
  cpu:
    arch: [laptop-small, laptop-medium, laptop-large]  # the largest that the training is long enough for
    length: 12e,25Mt  # the epochs suit the data, and the target pieces bound the time
    max_vocab_size: 24k
    vocab_scale: 2  # with a sampled softmax, more pieces cost no time, and whole words are learnt sooner
    source_vocab_scale: 1.25
    byte_fallback: extra
    max_length: 200  # a small corpus has a small vocabulary, and so long lines
    normalize: auto
  medium:  # from here on, trainings stop early, so their best checkpoints are not their last
    arch: primed-large
    length: 20e,100000u
    max_vocab_size: 16k
    point: best
  gpu:
    arch: base-fitted
    length: 30e,100000u
    point: best
  wmt:
    arch: big
    length: 300000u
    vocab_size: 32k
    augment: false  # as in the papers
    point: best
    beam: 12
    data.train: [{czeng: train, lines: 61M}]
    data.dev: [{sacrebleu: wmt18}]
    data.test: [{sacrebleu: wmt21}]

steps:
  clean:    {do: clean, data: train, language_id: $language_id}
  vocab:    {do: subwords, data: clean, size: $vocab_size, max_size: $max_vocab_size,
             scale: $vocab_scale, first_scale: $source_vocab_scale, byte_fallback: $byte_fallback}
  training: {do: train, data: clean, arch: $arch, marian: {after: $length, max-length: $max_length}, augment: $augment}
  final:    {do: checkpoint, of: training, average: $average, point: $point, beam: $beam, normalize: $normalize}
  fixed:    {do: numbers, model: final}
  report:   {do: report, systems: {final: fixed}}
