# NICT's WMT20 systems. The numbers in the comments are the rows of the paper's Table 7.
unused_steps: skip

for_each:
  level: [low, middle, high]
  kind: [bt, tbt, fwd]
  size: [quarter, half, all]
  part: [quarter, half]
  back: [bt, tbt]
  shape: [marian_big, fairseq_base, fairseq_big]
  single: [fairseq_base, highway, fairseq_big]
  side: [source, target]
  year: [2007, 2008, 2009, 2010, 2011, 2012, 2013, 2014, 2015, 2016, 2017, 2018, 2019]

settings:
  <side>_news: <side>_mono  # what is mined, and what the subwords are learnt on
  <side>_pool: <side>_mono  # what is translated
  <<: {vocab_size: auto, max_vocab_size: 32k, byte_fallback: true, language_id: strict, clean_shards: 1, marian_beam: 12,
       scheme: sentencepiece, moses: [], vocab_scale: 1, source_vocab_scale: 1, augment: false, n_best: 100,
       authentic_share: 0, paper: null}
  quarter_share: 0.25  # of the translations, at most, so that the three sizes differ on a small corpus too
  half_share: 0.5

  lm_text: target_mono  # for the rerankers' language model
  scorers: null         # further models that score their candidates

  first_length: null   # of the trainings on parallel text
  highway_length: $first_length
  mined_length: $first_length
  second_length: null  # of the trainings on synthetic text
  sizes_length: $second_length

  warm_start: null     # a model for the later trainings to start from
  <shape>_start: $warm_start
  marian_mined_start: $warm_start
  fairseq_mined_start: $warm_start
  brief_options: null  # Marian's options for the trainings of `mined_length` and `sizes_length`

presets:  # The three small ones keep one shape, and vary the seed and the settings as the paper's frameworks do.
  demo:
    demo: {origins: true, comparable: 300, train: 2500, dev: 200, test: 200, mono: 4000}
    marian_base_arch:  &tiny {extends: tiny, save-freq: 100u, valid-freq: 400u}
    marian_big_arch:   {<<: *tiny, seed: 2}
    fairseq_base_arch: {<<: *tiny, seed: 3, learn-rate: 0.006}
    fairseq_big_arch:  {<<: *tiny, seed: 4, learn-rate: 0.007, mini-batch-words: 500}
    highway_arch:      {<<: *tiny, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -1}
    <<: {first_length: 600u, second_length: 200u, warm_start: baseline, authentic_share: 0.5, marian_beam: 4, n_best: 4,
         mining_lines: 4k, quarter_lines: 1k, half_lines: 2k, all_lines: 4k, shards: 1, language_id: off, byte_fallback: extra,
         marian_mined_start: null, fairseq_mined_start: null, <part>_share: 1}
  cpu:  # Five models start afresh. Each of the others goes on from its nearest relative.
    marian_base_arch:  &small {extends: [laptop-small, laptop-medium, laptop-large], save-freq: 50%, valid-freq: 25%}
    marian_big_arch:   {<<: *small, seed: 2}
    fairseq_base_arch: {<<: *small, seed: 3}
    fairseq_big_arch:  {<<: *small, seed: 4}
    highway_arch:      {<<: *small, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -2, mini-batch-words: 600}
    <<: {first_length: "6e,6Mt", highway_length: "1.5e,1.5Mt", mined_length: "0.5e,0.5Mt", sizes_length: "0.5e,1Mt",
         second_length: "2e,3Mt", brief_options: {min-updates: 100, learn-rate: 6e-4, lr-warmup: 20},
         warm_start: baseline, marian_mined_start: baseline, fairseq_mined_start: fairseq_big,
         marian_big_start: marian_base_mined, fairseq_base_start: fairseq_base, fairseq_big_start: fairseq_big_mined,
         language_id: default, authentic_share: 0.33, augment: true, marian_beam: 4, mining_lines: 100k,
         n_best: 30, lm_text: target_text, scorers: {reverse: reverse},
         quarter_lines: 25k, half_lines: 50k, all_lines: 100k, shards: 2,
         max_vocab_size: 24k, vocab_scale: 2, source_vocab_scale: 1.25, byte_fallback: extra}
  medium:
    marian_base_arch:  &large {extends: primed-large, save-freq: 4%}
    marian_big_arch:   {<<: *large, seed: 2}
    fairseq_base_arch: {<<: *large, seed: 3, learn-rate: 7e-4}
    fairseq_big_arch:  {<<: *large, seed: 4, learn-rate: 7e-4, transformer-dropout: 0.15}
    highway_arch:      {<<: *large, prime: false, lr-warmup: 10%, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -1}
    <<: {first_length: "15e,50000u", second_length: "8e,100000u", authentic_share: 0.33, n_best: 50,
         mining_lines: 500k, quarter_lines: 500k, half_lines: 1M, all_lines: 2M, shards: 8, max_vocab_size: 16k, <part>_share: 1}
  gpu:  # Priming has been measured at Base's size, but not at Big's, nor with as many Highway layers.
    marian_base_arch:  &fitted {extends: base-fitted, save-freq: 4%}
    marian_big_arch:   {<<: *fitted, prime: null, dim-emb: 1024, transformer-dim-ffn: 4096, transformer-heads: 16}
    fairseq_big_arch:  &shares {extends: fairseq-big, lr-warmup: 8%, lr-decay-inv-sqrt: [8%], save-freq: 4%, valid-freq: 4%, min-updates: 5000}
    fairseq_base_arch: {<<: *shares, extends: fairseq-base, prime: true}
    highway_arch:      {<<: *shares, extends: highway}
    <<: {first_length: "30e,50000u", second_length: "20e,100000u", authentic_share: 0.33, augment: true,
         mining_lines: 1M, quarter_lines: 2.5M, half_lines: 5M, all_lines: 10M, shards: 16}
  wmt:  # with no lengths, each architecture has its own end
    marian_base_arch: &base {extends: base, save-freq: 5000u}
    marian_big_arch:  {<<: *base, dim-emb: 1024, transformer-dim-ffn: 4096, transformer-heads: 16}
    <<: {fairseq_base_arch: fairseq-base, fairseq_big_arch: fairseq-big, highway_arch: highway, vocab_size: 32k,
         mining_lines: 5M, quarter_lines: 12.5M, half_lines: 25M, all_lines: 50M, shards: 100, clean_shards: $shards,
         <part>_share: 1}
    data.dev: [{sacrebleu: wmt20/dev}]
    data.test: [{sacrebleu: wmt20}]
    data.mono.en: [{mtdata: Statmt-news_crawl-<year>-eng}, {mtdata: Statmt-europarl-10-eng}, {mtdata: Statmt-news_commentary-15-eng},
                   {mtdata: Statmt-commoncrawl-wmt22-eng, sample: 200M, lines: 2400M}]
    data.crawl_2019_en: {en: [{mtdata: Statmt-news_crawl-2019-eng, lines: 33M}]}
    data.crawl_2018_en: {en: [{mtdata: Statmt-news_crawl-2018-eng, lines: 18M}]}

steps:
  clean:              &clean {do: clean, data: train, language_id: $language_id, shards: $clean_shards}
  <side>_mono:        {<<: *clean, data: mono.<side>}
  news_en:            &news {do: clean, optional: true, data: crawl_2019_en, language_id: $language_id}
  older_news_en:      {<<: *news, data: crawl_2018_en}
  pool_en:            {do: join, optional: true, parts: [news_en, older_news_en]}
  <side>_news_sample: {do: sample, data: $<side>_news, lines: $mining_lines}
  vocab: {do: subwords, data: [clean, <side>_news_sample], size: $vocab_size, max_size: $max_vocab_size,
          scale: $vocab_scale, first_scale: $source_vocab_scale, byte_fallback: $byte_fallback, scheme: $scheme, moses: $moses}

  # 1, 3, 4, 5: the parallel data alone. Each system is its training's best checkpoint on dev.
  fit_baseline: &first {do: train, data: clean, arch: $marian_base_arch, windows: [1], keep_checkpoints: 1, augment: $augment,
                        marian: {after: $first_length}}
  baseline:     &marian {do: checkpoint, of: fit_baseline, point: best, beam: $marian_beam, normalize: 1}
  fit_<single>: {<<: *first, arch: $<single>_arch}
  fit_highway:  {marian: {after: $highway_length}}
  <single>:     &fairseq {do: checkpoint, of: fit_<single>, point: best, beam: 4, normalize: 0.6}

  # 2, 6 and Table 3: with pairs mined from news, at the threshold that is best on dev.
  mined_low:         &mine {do: mine, parallel: clean, source: source_news_sample, target: target_news_sample, method: paper, threshold: 1.0}
  mined_middle:      {<<: *mine, threshold: 1.0025}
  mined_high:        {<<: *mine, threshold: 1.05}
  with_<level>:      {do: join, parts: [clean, mined_<level>]}
  fit_<level>:       &mined {<<: *first, arch: $fairseq_big_arch, data: with_<level>, init: $fairseq_mined_start,
                             marian: {after: $mined_length, <<: $brief_options}}
  big_<level>:       {<<: *fairseq, of: fit_<level>}
  fairseq_big_mined: &threshold {do: choose, among: {<level>: big_<level>}}
  parallel:          {<<: *threshold, take: {<level>: with_<level>}}
  fit_marian_mined:  {<<: *mined, arch: $marian_base_arch, data: parallel, init: $marian_mined_start}
  marian_base_mined: {<<: *marian, of: fit_marian_mined}

  # Table 4: Marian Base on synthetic data in three sizes, each inside the next.
  fit_reverse:       {<<: *first, arch: $fairseq_big_arch, data: parallel, direction: reverse}
  reverse:           {<<: *fairseq, of: fit_reverse}
  <side>_sample:     {do: sample, data: $<side>_pool, lines: $all_lines}
  back_<part>:       {do: sample, data: back_all, lines: $<part>_lines, share: $<part>_share}
  forward_<part>:    {do: sample, data: forward_all, lines: $<part>_lines, share: $<part>_share}
  back_all:          {do: translate, model: reverse, data: target_sample, shards: $shards}
  forward_all:       {do: translate, model: fairseq_big_mined, data: source_sample, shards: $shards}
  mix_bt_<size>:     &mix {do: mix, authentic: parallel, authentic_share: $authentic_share, tag_source: false, back_translated: back_<size>}
  mix_tbt_<size>:    {<<: *mix, tag_source: true}
  mix_fwd_<size>:    {<<: *mix, forward_translated: forward_<size>, back_translated: null}
  fit_<kind>_<size>: {<<: *first, data: mix_<kind>_<size>, init: $warm_start, marian: {after: $sizes_length, <<: $brief_options}}
  <kind>_<size>:     {<<: *marian, of: fit_<kind>_<size>}

  # 7 to 12: all the back-translations, plain and tagged. 13 to 15: the twelve systems combined, tuned on each part of dev.
  fit_<shape>_<back>:  {<<: *first, arch: $<shape>_arch, data: mix_<back>_all, init: $<shape>_start, marian: {after: $second_length}}
  <shape>_<back>:      {<<: *fairseq, of: fit_<shape>_<back>}
  marian_big_<back>:   {<<: *marian, of: fit_marian_big_<back>}
  target_text:         {do: join, optional: true, parts: [target_mono, clean]}
  rerank_all: &rerank {do: rerank, parallel: parallel, mono: $lm_text, scorers: {<<: $scorers}, n_best: $n_best, tune_on: all,
                       systems: &singles {baseline: baseline, marian_base_mined: marian_base_mined, <single>: <single>,
                                          fairseq_big_mined: fairseq_big_mined, <shape>_<back>: <shape>_<back>}}
  rerank_translationese: {<<: *rerank, tune_on: translationese}
  final:                 {<<: *rerank, tune_on: original}
  report: {do: report, paper: {<<: $paper}, systems: {<<: *singles, <kind>_<size>: <kind>_<size>, rerank_all: rerank_all,
                                                      rerank_translationese: rerank_translationese, final: final}}
