title: Distillation into a small student
unused_steps: skip  # the teacher may lend its vocabulary, and a reverse model

settings:
  model: null           # the teacher, from --model. Its languages are the recipe's
  shrink: true          # the student starts from the teacher's weights where they fit
  n_best: 8             # translations of an authentic pair, among which its reference chooses
  bulk_n_best: 4        # the same for a back-translation, and the beam for monolingual source text
  bulk_rerank: false    # true lets a teacher's reranker choose for those too, at five times the cost
  max_vocab_size: 32k   # of a student that has its own vocabulary, and of the reverse model
  source_vocab_scale: 1
  trainer: null         # of the last, short training
  byte_fallback: true
  augment: true         # typos and placeholders
  language_id: default
  average: 8            # checkpoints
  point: auto           # which are averaged: the best on dev if the training stops early, else the last
  beam: 1               # the student's

presets:
  demo:
    arch: {extends: tiny, dec-depth: 1, prime: true, learn-rate: 0.004, lr-warmup: 50}
    reverse_arch: tiny
    length: 600u
    finish_length: 100u
    finish_batch: 400
    reverse_length: 800u
    system_lines: 1k
    mono_lines: 4k
    shards: 1
    byte_fallback: extra  # in a small vocabulary, bytes would take the place of words
    augment: false
    language_id: off
  cpu:
    arch: student-cpu
    trainer: auto
    reverse_arch: laptop-small
    length: 4e,5000u  # the epochs suit the data, and the updates bound the time
    finish_length: 1e,800u
    finish_batch: 1000
    reverse_length: 2e,3000u
    system_lines: 30k
    mono_lines: 120k
    bulk_rerank: true
    shards: 6  # a reranker keeps one core busy, so shards run side by side
    max_vocab_size: 4k
    source_vocab_scale: 2  # source pieces cost no time; target pieces do
    byte_fallback: extra
  medium:  # from here on, trainings stop early, so their best checkpoints are not their last
    arch: student-gpu
    reverse_arch: primed-large
    length: 12e,150000u
    finish_length: 1e,3000u
    finish_batch: 8000
    reverse_length: 10e,50000u
    system_lines: 500k
    mono_lines: 4M
    shards: 8
    max_vocab_size: 16k
  gpu: &gpu
    arch: {extends: student-gpu, mini-batch-words: 24000}
    reverse_arch: base-fitted
    length: 10e,300000u
    finish_length: 1e,5000u
    finish_batch: 24000
    reverse_length: 15e,100000u
    system_lines: 2M
    mono_lines: 25M
    shards: 32
  wmt:  # for a Czech-English teacher of either direction; --data replaces these corpora
    <<: *gpu
    shards: 100
    data.train: [{czeng: train, lines: 61M}]
    data.dev: [{sacrebleu: wmt18}]
    data.test: [{sacrebleu: wmt21}]

steps:
  teacher: {do: import_model, path: $model}

  # Authentic sources. The whole system, with any reranker, translates at most `system_lines` of them.
  clean:         {do: clean, if_data: train, data: train, language_id: $language_id}
  source_mono:   {do: clean, if_data: mono.source, data: mono.source, language_id: $language_id}
  source_sample: {do: sample, if_data: mono.source, data: source_mono, lines: $mono_lines}
  sources:       {do: join, parts: [source_sample, clean]}
  some_sources:  {do: sample, data: sources, lines: $system_lines}
  by_system:     {do: translate, model: teacher, data: some_sources, shards: $shards}
  closest:       {do: teach, if_data: train, model: teacher, data: clean, n_best: $n_best, shards: $shards}
  forward:       {do: teach, if_data: mono.source, model: teacher, data: source_sample, n_best: $bulk_n_best,
                  rerank: $bulk_rerank, shards: $shards}

  # Target text becomes sources for the teacher by back-translation, and is then their reference.
  target_mono:     {do: clean, if_data: mono.target, data: mono.target, language_id: $language_id}
  target_sample:   {do: sample, if_data: mono.target, data: target_mono, lines: $mono_lines}
  reverse_pairs:   {do: join, parts: [clean, forward]}
  reverse_vocab:   &vocab {do: subwords, data: reverse_pairs, max_size: $max_vocab_size, byte_fallback: $byte_fallback}
  reverse:         {do: train, data: reverse_pairs, vocab: reverse_vocab, arch: $reverse_arch, direction: reverse,
                    marian: {after: $reverse_length}}
  reverse_model:   {do: checkpoint, of: reverse, average: $average, point: $point}
  back_translator: {do: reverse_of, model: teacher, otherwise: reverse_model}
  back:            {do: translate, if_data: mono.target, model: back_translator, data: target_sample, beam: 1, shards: $shards}
  round_trip:      {do: teach, if_data: mono.target, model: teacher, data: back, n_best: $bulk_n_best,
                    rerank: $bulk_rerank, shards: $shards}

  # The student learns from all of it, and finishes on the whole system's translations of authentic sources.
  all_pairs: {do: join, parts: [by_system, closest, forward, round_trip, clean]}
  vocab:     {<<: *vocab, data: all_pairs, first_scale: $source_vocab_scale}
  student:   {do: train_student, teacher: teacher, data: all_pairs, arch: $arch, shrink: $shrink, augment: $augment,
              marian: {after: $length}}
  averaged:  {do: checkpoint, of: student, average: $average, point: $point, beam: $beam}

  finish:   {do: train, data: by_system, init: averaged, augment: $augment,
             marian: {after: $finish_length, min-updates: 100, learn-rate: 2e-4, lr-warmup: 10%, label-smoothing: 0,
                      mini-batch-words: $finish_batch, mini-batch: 1000, disp-freq: 2%, save-freq: 4%, valid-freq: 50%,
                      trainer: $trainer}}
  finished: {do: checkpoint, of: finish, average: $average, beam: $beam}

  final:  {do: choose, among: {finished: finished, averaged: averaged}}
  fixed:  {do: numbers, model: final}
  report: {do: report, systems: {teacher: teacher, final: fixed}}
