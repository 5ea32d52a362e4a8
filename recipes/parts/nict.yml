# NICT's WMT20 systems. The numbers in the comments are the rows of the paper's Table 7.
unused_steps: skip

settings:
  vocab_size: auto
  max_vocab_size: 32k
  language_id: strict
  source_news: source_mono  # what is mined, and what the subwords are learnt on
  target_news: target_mono
  source_pool: source_mono  # what is translated
  target_pool: target_mono
  first_length: null   # null leaves it to the architecture
  second_length: null
  warm_start: null     # a model for the trainings on synthetic data to start from
  authentic_share: 0
  marian_beam: 12
  n_best: 100

presets:
  # The small presets keep one shape, and vary the seed and the settings as the paper's frameworks do.
  demo:
    demo: {origins: true, comparable: 300, train: 2500, dev: 200, test: 200, mono: 4000}
    language_id: off
    vocab.byte_fallback: false
    marian_base_arch:  &tiny {extends: tiny, save-freq: 100u, valid-freq: 400u}
    marian_big_arch:   {<<: *tiny, seed: 2}
    fairseq_base_arch: {<<: *tiny, seed: 3, learn-rate: 0.006}
    fairseq_big_arch:  {<<: *tiny, seed: 4, learn-rate: 0.007, mini-batch-words: 500}
    highway_arch:      {<<: *tiny, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -1}
    first_length: 600u
    second_length: 200u
    warm_start: baseline
    authentic_share: 0.5
    mining_lines: 4k
    quarter_lines: 1k
    half_lines: 2k
    all_lines: 4k
    marian_beam: 4
    n_best: 4
    shards: 1
  cpu:
    max_vocab_size: 8k
    marian_base_arch:  &small {extends: small, save-freq: 500u}
    marian_big_arch:   {<<: *small, seed: 2}
    fairseq_base_arch: {<<: *small, seed: 3, learn-rate: 0.002, lr-warmup: 300}
    fairseq_big_arch:  {<<: *small, seed: 4, learn-rate: 0.002, lr-warmup: 300, transformer-dropout: 0.15}
    highway_arch:      {<<: *small, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -1}
    first_length: 3000u
    second_length: 2000u
    warm_start: baseline
    authentic_share: 0.33
    mining_lines: 100k
    quarter_lines: 25k
    half_lines: 50k
    all_lines: 100k
    marian_beam: 4
    n_best: 20
    shards: 2
  gpu: &paper
    marian_base_arch: &base {extends: base, save-freq: 5000u}
    marian_big_arch: {<<: *base, dim-emb: 1024, transformer-dim-ffn: 4096, transformer-heads: 16}
    fairseq_base_arch: fairseq-base
    fairseq_big_arch: fairseq-big
    highway_arch: highway
    first_length: 50000u
    second_length: 100000u
    mining_lines: 1M
    quarter_lines: 2.5M
    half_lines: 5M
    all_lines: 10M
    shards: 16
  wmt:
    <<: *paper
    first_length: null
    second_length: null
    vocab_size: 32k
    mining_lines: 5M
    quarter_lines: 12.5M
    half_lines: 25M
    all_lines: 50M
    shards: 100
    clean.shards: $shards
    source_mono.shards: $shards
    target_mono.shards: $shards
    data.dev: [{sacrebleu: wmt20/dev}]
    data.test: [{sacrebleu: wmt20}]
    data.mono.en:
      - {mtdata: Statmt-news_crawl-2007-eng}
      - {mtdata: Statmt-news_crawl-2008-eng}
      - {mtdata: Statmt-news_crawl-2009-eng}
      - {mtdata: Statmt-news_crawl-2010-eng}
      - {mtdata: Statmt-news_crawl-2011-eng}
      - {mtdata: Statmt-news_crawl-2012-eng}
      - {mtdata: Statmt-news_crawl-2013-eng}
      - {mtdata: Statmt-news_crawl-2014-eng}
      - {mtdata: Statmt-news_crawl-2015-eng}
      - {mtdata: Statmt-news_crawl-2016-eng}
      - {mtdata: Statmt-news_crawl-2017-eng}
      - {mtdata: Statmt-news_crawl-2018-eng}
      - {mtdata: Statmt-news_crawl-2019-eng}
      - {mtdata: Statmt-europarl-10-eng}
      - {mtdata: Statmt-news_commentary-15-eng}
      - {mtdata: Statmt-commoncrawl-wmt22-eng, sample: 200M, lines: 328M}
    data.crawl_2019_en: {en: [{mtdata: Statmt-news_crawl-2019-eng, lines: 33M}]}
    data.crawl_2018_en: {en: [{mtdata: Statmt-news_crawl-2018-eng, lines: 18M}]}
    steps.news_en: {do: clean, data: crawl_2019_en, language_id: $language_id}
    steps.older_news_en: {do: clean, data: crawl_2018_en, language_id: $language_id}
    steps.pool_en: {do: join, parts: [news_en, older_news_en]}

steps:
  clean:       {do: clean, data: train, language_id: $language_id}
  source_mono: {do: clean, data: mono.source, language_id: $language_id}
  target_mono: {do: clean, data: mono.target, language_id: $language_id}
  source_news_sample: {do: sample, data: $source_news, lines: $mining_lines}
  target_news_sample: {do: sample, data: $target_news, lines: $mining_lines}
  vocab:
    do: subwords
    data: [clean, source_news_sample, target_news_sample]
    size: $vocab_size
    max_size: $max_vocab_size

  # 1, 3, 4, 5: the parallel data alone. Each system is its training's best checkpoint on dev.
  fit_baseline:     &first {do: train, data: clean, arch: $marian_base_arch, windows: [1], keep_checkpoints: 1, marian: {after: $first_length}}
  fit_fairseq_base: {<<: *first, arch: $fairseq_base_arch}
  fit_highway:      {<<: *first, arch: $highway_arch}
  fit_fairseq_big:  {<<: *first, arch: $fairseq_big_arch}
  baseline:         &marian {do: checkpoint, of: fit_baseline, point: best, beam: $marian_beam, normalize: 1}
  fairseq_base:     &fairseq {do: checkpoint, of: fit_fairseq_base, point: best, beam: 4, normalize: 0.6}
  highway:          {<<: *fairseq, of: fit_highway}
  fairseq_big:      {<<: *fairseq, of: fit_fairseq_big}

  # 2, 6 and Table 3: with pairs mined from news, at the threshold that is best on dev.
  mined_low:     &mine {do: mine, parallel: clean, source: source_news_sample, target: target_news_sample, method: paper, threshold: 1.0}
  mined_middle:  {<<: *mine, threshold: 1.0025}
  mined_high:    {<<: *mine, threshold: 1.05}
  with_low:      {do: join, parts: [clean, mined_low]}
  with_middle:   {do: join, parts: [clean, mined_middle]}
  with_high:     {do: join, parts: [clean, mined_high]}
  fit_low:       {<<: *first, arch: $fairseq_big_arch, data: with_low}
  fit_middle:    {<<: *first, arch: $fairseq_big_arch, data: with_middle}
  fit_high:      {<<: *first, arch: $fairseq_big_arch, data: with_high}
  big_low:       {<<: *fairseq, of: fit_low}
  big_middle:    {<<: *fairseq, of: fit_middle}
  big_high:      {<<: *fairseq, of: fit_high}
  fairseq_big_mined: &threshold {do: choose, among: {low: big_low, middle: big_middle, high: big_high}}
  parallel:          {<<: *threshold, take: {low: with_low, middle: with_middle, high: with_high}}
  fit_marian_mined:  {<<: *first, data: parallel}
  marian_base_mined: {<<: *marian, of: fit_marian_mined}

  # Synthetic data in three sizes, each inside the next.
  fit_reverse:     {<<: *first, arch: $fairseq_big_arch, data: parallel, direction: reverse}
  reverse:         {<<: *fairseq, of: fit_reverse}
  target_sample:   {do: sample, data: $target_pool, lines: $all_lines}
  source_sample:   {do: sample, data: $source_pool, lines: $all_lines}
  back_all:        {do: translate, model: reverse, data: target_sample, shards: $shards}
  forward_all:     {do: translate, model: fairseq_big_mined, data: source_sample, shards: $shards}
  back_half:       {do: sample, data: back_all, lines: $half_lines}
  back_quarter:    {do: sample, data: back_all, lines: $quarter_lines}
  forward_half:    {do: sample, data: forward_all, lines: $half_lines}
  forward_quarter: {do: sample, data: forward_all, lines: $quarter_lines}
  mix_bt_quarter:  &mix {do: mix, authentic: parallel, authentic_share: $authentic_share, tag_source: false, back_translated: back_quarter}
  mix_bt_half:     {<<: *mix, back_translated: back_half}
  mix_bt_all:      {<<: *mix, back_translated: back_all}
  mix_tbt_quarter: {<<: *mix, back_translated: back_quarter, tag_source: true}
  mix_tbt_half:    {<<: *mix, back_translated: back_half, tag_source: true}
  mix_tbt_all:     {<<: *mix, back_translated: back_all, tag_source: true}
  mix_fwd_quarter: {<<: *mix, forward_translated: forward_quarter, back_translated: null}
  mix_fwd_half:    {<<: *mix, forward_translated: forward_half, back_translated: null}
  mix_fwd_all:     {<<: *mix, forward_translated: forward_all, back_translated: null}

  # Table 4: Marian Base on each of them.
  fit_bt_quarter:  &second {<<: *first, data: mix_bt_quarter, init: $warm_start, marian: {after: $second_length}}
  fit_bt_half:     {<<: *second, data: mix_bt_half}
  fit_bt_all:      {<<: *second, data: mix_bt_all}
  fit_tbt_quarter: {<<: *second, data: mix_tbt_quarter}
  fit_tbt_half:    {<<: *second, data: mix_tbt_half}
  fit_tbt_all:     {<<: *second, data: mix_tbt_all}
  fit_fwd_quarter: {<<: *second, data: mix_fwd_quarter}
  fit_fwd_half:    {<<: *second, data: mix_fwd_half}
  fit_fwd_all:     {<<: *second, data: mix_fwd_all}
  bt_quarter:      {<<: *marian, of: fit_bt_quarter}
  bt_half:         {<<: *marian, of: fit_bt_half}
  bt_all:          {<<: *marian, of: fit_bt_all}
  tbt_quarter:     {<<: *marian, of: fit_tbt_quarter}
  tbt_half:        {<<: *marian, of: fit_tbt_half}
  tbt_all:         {<<: *marian, of: fit_tbt_all}
  fwd_quarter:     {<<: *marian, of: fit_fwd_quarter}
  fwd_half:        {<<: *marian, of: fit_fwd_half}
  fwd_all:         {<<: *marian, of: fit_fwd_all}

  # 7 to 12: all the back-translations, plain and tagged.
  fit_marian_big_bt:    {<<: *second, arch: $marian_big_arch, data: mix_bt_all}
  fit_fairseq_base_bt:  {<<: *second, arch: $fairseq_base_arch, data: mix_bt_all}
  fit_fairseq_big_bt:   {<<: *second, arch: $fairseq_big_arch, data: mix_bt_all}
  fit_marian_big_tbt:   {<<: *second, arch: $marian_big_arch, data: mix_tbt_all}
  fit_fairseq_base_tbt: {<<: *second, arch: $fairseq_base_arch, data: mix_tbt_all}
  fit_fairseq_big_tbt:  {<<: *second, arch: $fairseq_big_arch, data: mix_tbt_all}
  marian_big_bt:        {<<: *marian, of: fit_marian_big_bt}
  fairseq_base_bt:      {<<: *fairseq, of: fit_fairseq_base_bt}
  fairseq_big_bt:       {<<: *fairseq, of: fit_fairseq_big_bt}
  marian_big_tbt:       {<<: *marian, of: fit_marian_big_tbt}
  fairseq_base_tbt:     {<<: *fairseq, of: fit_fairseq_base_tbt}
  fairseq_big_tbt:      {<<: *fairseq, of: fit_fairseq_big_tbt}

  # 13 to 15: the twelve systems combined, tuned on each part of dev.
  rerank_all: &rerank
    do: rerank
    systems: &singles
      baseline: baseline
      marian_base_mined: marian_base_mined
      fairseq_base: fairseq_base
      highway: highway
      fairseq_big: fairseq_big
      fairseq_big_mined: fairseq_big_mined
      marian_big_bt: marian_big_bt
      fairseq_base_bt: fairseq_base_bt
      fairseq_big_bt: fairseq_big_bt
      marian_big_tbt: marian_big_tbt
      fairseq_base_tbt: fairseq_base_tbt
      fairseq_big_tbt: fairseq_big_tbt
    parallel: parallel
    mono: target_mono
    n_best: $n_best
    tune_on: all
  rerank_translationese: {<<: *rerank, tune_on: translationese}
  final:                 {<<: *rerank, tune_on: original}

  report:
    do: report
    systems:
      <<: *singles
      bt_quarter: bt_quarter
      bt_half: bt_half
      bt_all: bt_all
      tbt_quarter: tbt_quarter
      tbt_half: tbt_half
      tbt_all: tbt_all
      fwd_quarter: fwd_quarter
      fwd_half: fwd_half
      fwd_all: fwd_all
      rerank_all: rerank_all
      rerank_translationese: rerank_translationese
      final: final
