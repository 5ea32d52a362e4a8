title: Tagged back-translation
source: cs
target: en

settings:
  vocab_size: auto
  max_vocab_size: 32k
  byte_fallback: true
  warm_start: null    # a model for the final training to start from
  authentic_share: 0  # 0 takes the authentic pairs once
  back_beam: 4
  sampling: false     # true samples the back-translations
  language_id: default
  average: 8          # checkpoints
  beam: 4

presets:
  demo:
    arch: tiny
    byte_fallback: false
    language_id: off
    baseline_length: 800u
    reverse_length: 1100u
    final_length: 1200u
    mono_lines: 20k
    shards: 2
    warm_start: baseline_model
    authentic_share: 0.5
  cpu:
    arch: primed-medium
    baseline.arch: primed-small
    reverse.arch: primed-small
    max_vocab_size: 8k
    vocab.first_scale: 2  # source pieces cost no time; target pieces do
    byte_fallback: false
    baseline_length: 4e,6000u  # the epochs suit the data, and the updates bound the time
    reverse_length: 4e,6000u
    final_length: 6e,9000u
    average: 16
    mono_lines: 200k
    shards: 4
    authentic_share: 0.33

    # A partner for `tbt`, which learns from sampled back-translations on another core.
    steps.sampled:       {do: translate, model: reverse_model, data: mono_sample, sampling: {top_k: 10}, shards: $shards}
    steps.partner_mix:   {do: mix, authentic: clean, back_translated: sampled, authentic_share: $authentic_share}
    steps.partner:       {do: train, data: partner_mix, arch: $arch, init: $warm_start, marian: {after: $final_length, seed: 2}}
    steps.partner_model: {do: checkpoint, of: partner, average: $average, beam: $beam}

    # Both end with a block of authentic pairs.
    steps.polish:           {do: train, data: clean, arch: $arch, init: final, marian: &polish {after: "1e,1000u", min-updates: 100, learn-rate: 3e-4, valid-freq: 50%}}
    steps.partner_polish:   {do: train, data: clean, arch: $arch, init: partner_model, marian: {<<: *polish, seed: 2}}
    steps.polished:         {do: checkpoint, of: polish, average: $average, beam: $beam}
    steps.partner_polished: {do: checkpoint, of: partner_polish, average: $average, beam: $beam}

    steps.target_text: {do: join, parts: [mono_sample, clean]}
    steps.reranked:
      do: rerank
      systems: {main: polished, partner: partner_polished}
      scorers: {baseline: baseline_model, reverse: reverse_model}
      parallel: clean
      mono: target_text
      n_best: 10
    fixed.model: reranked
    report.systems: {averaged: final, sampled: partner_model, polished: polished, sampled_polished: partner_polished}
  gpu:
    arch: base
    baseline_length: 100000u
    reverse_length: 100000u
    final_length: 200000u
    mono_lines: 12.5M
    shards: 16
    authentic_share: 0.33
  wmt:
    arch: big
    vocab_size: 32k
    baseline_length: 300000u
    reverse_length: 300000u
    final_length: 700000u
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
  vocab:       {do: subwords, data: clean, size: $vocab_size, max_size: $max_vocab_size, byte_fallback: $byte_fallback}

  baseline:       {do: train, data: clean, arch: $arch, marian: {after: $baseline_length}}
  reverse:        {do: train, data: clean, arch: $arch, marian: {after: $reverse_length}, direction: reverse}
  baseline_model: {do: checkpoint, of: baseline, average: $average, beam: $beam}
  reverse_model:  {do: checkpoint, of: reverse, average: $average}

  back:  {do: translate, model: reverse_model, data: mono_sample, beam: $back_beam, sampling: $sampling, shards: $shards}
  mix:   {do: mix, authentic: clean, back_translated: back, tag_source: true, authentic_share: $authentic_share}
  tbt:   {do: train, data: mix, arch: $arch, init: $warm_start, marian: {after: $final_length}}
  last:  {do: checkpoint, of: tbt, beam: $beam}
  final: {do: checkpoint, of: tbt, average: $average, beam: $beam}
  fixed: {do: numbers, model: final}

  report: {do: report, systems: {baseline: baseline_model, unaveraged: last, final: fixed}}
