title: Tagged back-translation
source: cs
target: en

settings:
  vocab_size: auto
  max_vocab_size: 32k
  vocab_scale: 1
  source_vocab_scale: 1
  byte_fallback: true
  augment: true       # typos and placeholders, for the models of the recipe's direction
  first_arch: $arch   # of the baseline and the reverse model
  warm_start: null    # a model for the final training to start from
  partner_start: $warm_start
  partner_length: $final_length
  authentic_share: 0  # 0 takes the authentic pairs once
  back_beam: 4
  sampling: false     # true samples the back-translations
  language_id: default
  average: 8          # checkpoints
  point: auto         # which are averaged: the best on dev if the training stops early, else the last
  beam: 4
  shipped: final      # the model that becomes model/; `reranked` adds the optional steps
  more_systems: null  # for the report

presets:
  demo:
    arch: tiny
    byte_fallback: extra  # in a small vocabulary, bytes would take the place of words
    augment: false
    language_id: off
    baseline_length: 800u
    reverse_length: 1100u
    final_length: 1200u
    mono_lines: 20k
    shards: 2
    warm_start: baseline_model
    authentic_share: 0.5
  cpu:
    arch: [laptop-small, laptop-medium]  # the larger if the training is long enough for it
    first_arch: laptop-small
    max_vocab_size: 24k
    vocab_scale: 2  # with a sampled softmax, more pieces cost no time, and whole words are learnt sooner
    source_vocab_scale: 1.25
    byte_fallback: extra
    baseline_length: 6e,6Mt  # the epochs suit the data, and the target pieces bound the time
    reverse_length: 8e,6Mt
    final_length: 6e,10Mt
    partner_start: final
    partner_length: 2e,2.5Mt
    mono_lines: 200k
    shards: 4
    authentic_share: 0.33
    shipped: reranked
    more_systems: {averaged: final, sampled: partner_model, polished: polished, sampled_polished: partner_polished}
  medium:  # from here on, trainings stop early, so their best checkpoints are not their last
    arch: primed-large
    max_vocab_size: 16k
    baseline_length: 20e,100000u
    reverse_length: 20e,100000u
    final_length: 12e,200000u
    point: best
    mono_lines: 4M
    shards: 8
    authentic_share: 0.33
  gpu:
    arch: base-fitted
    baseline_length: 30e,100000u
    reverse_length: 30e,100000u
    final_length: 20e,200000u
    point: best
    mono_lines: 12.5M
    shards: 16
    authentic_share: 0.33
  wmt:
    arch: big
    vocab_size: 32k
    augment: false  # as in the papers
    baseline_length: 300000u
    reverse_length: 300000u
    final_length: 700000u
    point: best
    mono_lines: 50M
    shards: 100
    beam: 12
    data.train: [{czeng: train, lines: 61M}]
    data.dev: [{sacrebleu: wmt18}]
    data.test: [{sacrebleu: wmt21}]
    data.mono.en:  # the years of CzEng's English news, 76M lines there
      - {mtdata: Statmt-news_crawl-2016-eng, lines: 25M}
      - {mtdata: Statmt-news_crawl-2017-eng, lines: 25M}
      - {mtdata: Statmt-news_crawl-2018-eng, lines: 25M}

steps:
  clean:       {do: clean, data: train, language_id: $language_id}
  mono:        {do: clean, data: mono.target, language_id: $language_id}
  mono_sample: {do: sample, data: mono, lines: $mono_lines}
  vocab:       {do: subwords, data: clean, size: $vocab_size, max_size: $max_vocab_size,
                scale: $vocab_scale, first_scale: $source_vocab_scale, byte_fallback: $byte_fallback}

  baseline:       {do: train, data: clean, arch: $first_arch, marian: {after: $baseline_length}, augment: $augment}
  reverse:        {do: train, data: clean, arch: $first_arch, marian: {after: $reverse_length}, direction: reverse}
  baseline_model: {do: checkpoint, of: baseline, average: $average, point: $point, beam: $beam}
  reverse_model:  {do: checkpoint, of: reverse, average: $average, point: $point}

  back:  {do: translate, model: reverse_model, data: mono_sample, beam: $back_beam, sampling: $sampling, shards: $shards}
  mix:   {do: mix, authentic: clean, back_translated: back, tag_source: true, authentic_share: $authentic_share}
  tbt:   {do: train, data: mix, arch: $arch, init: $warm_start, marian: {after: $final_length}, augment: $augment}
  last:  {do: checkpoint, of: tbt, beam: $beam}
  final: {do: checkpoint, of: tbt, average: $average, point: $point, beam: $beam}
  fixed: {do: numbers, model: $shipped}

  report: {do: report, systems: {baseline: baseline_model, unaveraged: last, final: fixed, <<: $more_systems}}

  # The steps below are optional: they run only when `shipped` or the report needs them.
  # A partner for `tbt` learns from sampled back-translations.
  sampled:       {do: translate, optional: true, model: reverse_model, data: mono_sample, sampling: {top_k: 10}, shards: $shards}
  partner_mix:   {do: mix, optional: true, authentic: clean, back_translated: sampled, authentic_share: $authentic_share}
  partner:       {do: train, optional: true, data: partner_mix, arch: $arch, init: $partner_start, augment: $augment,
                  marian: {after: $partner_length, seed: 2}}
  partner_model: {do: checkpoint, optional: true, of: partner, average: $average, point: $point, beam: $beam}

  # Both end with a block of authentic pairs, and then decode as `final` does.
  polish:           &polish {do: train, optional: true, data: clean, arch: $arch, init: final, augment: $augment,
                             marian: &brief {after: "1e,1000u", min-updates: 100, learn-rate: 3e-4, valid-freq: 50%}}
  partner_polish:   {<<: *polish, init: partner_model, marian: {<<: *brief, seed: 2}}
  polished:         &polished {do: checkpoint, optional: true, of: polish, average: $average, point: $point,
                               beam: $final.beam, normalize: $final.normalize}
  partner_polished: {<<: *polished, of: partner_polish}

  target_text: {do: join, optional: true, parts: [mono_sample, clean]}
  reranked:
    do: rerank
    optional: true
    systems: {main: polished, partner: partner_polished}
    scorers: {baseline: baseline_model, reverse: reverse_model}
    parallel: clean
    mono: target_text
    n_best: 10
    tuner: regression
