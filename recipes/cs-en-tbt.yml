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
    arch: small
    max_vocab_size: 8k
    baseline_length: 4000u
    reverse_length: 4500u
    final_length: 11000u
    mono_lines: 200k
    shards: 4
    warm_start: baseline_model
    authentic_share: 0.33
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
  baseline_model: {do: checkpoint, of: baseline, average: 8, beam: $beam}
  reverse_model:  {do: checkpoint, of: reverse, average: 8}

  back:  {do: translate, model: reverse_model, data: mono_sample, beam: $back_beam, sampling: $sampling, shards: $shards}
  mix:   {do: mix, authentic: clean, back_translated: back, tag_source: true, authentic_share: $authentic_share}
  tbt:   {do: train, data: mix, arch: $arch, init: $warm_start, marian: {after: $final_length}}
  last:  {do: checkpoint, of: tbt, beam: $beam}
  final: {do: checkpoint, of: tbt, average: 8, beam: $beam}
  fixed: {do: numbers, model: final}

  report: {do: report, systems: {baseline: baseline_model, unaveraged: last, final: fixed}}
