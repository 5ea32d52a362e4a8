title: NICT's WMT20 systems
extends: parts/nict.yml
source: en
target: pl

settings:
  scheme: bpe
  moses: [en, pl]

steps:
  news_pl: {do: clean, optional: true, data: crawl_2019_pl, language_id: $language_id}

presets:
  cpu: {scheme: sentencepiece, moses: []}  # SentencePiece alone loses nothing, also of text that is tokenised already
  wmt:
    data.train:  # the paper's 8.7M pairs. Every `lines` is a rough guess, used only to estimate disk space
      - {mtdata: Statmt-europarl-10-pol-eng, lines: 0.6M}
      - {mtdata: ParaCrawl-paracrawl-6-eng-pol, lines: 6.6M}
      - {mtdata: Tilde-rapid-2019-eng-pol, lines: 0.3M}
      - {mtdata: Facebook-wikimatrix-1-eng-pol, lines: 1.2M}
    data.mono.pl:  # the paper's 137M lines are mostly Common Crawl, which has no id: add it here as a file
      - {mtdata: Statmt-news_crawl-2018-pol, lines: 2M}
      - {mtdata: Statmt-news_crawl-2019-pol, lines: 2M}
      - {mtdata: Statmt-europarl-10-pol, lines: 0.6M}
    data.crawl_2019_pl: {pl: [{mtdata: Statmt-news_crawl-2019-pol, lines: 2M}]}
    source_news: news_en
    target_news: news_pl
    source_pool: pool_en
    paper:  # Tables 7 and 4
      baseline:              {dev/original: 21.4, dev/translationese: 28.7, dev: 24.4, test: 21.2}
      marian_base_mined:     {dev/original: 21.5, dev/translationese: 28.5, dev: 24.8, test: 21.7}
      fairseq_base:          {dev/original: 20.9, dev/translationese: 28.7, dev: 24.4, test: 21.8}
      highway:               {dev/original: 21.1, dev/translationese: 29.6, dev: 25.0, test: 21.8}
      fairseq_big:           {dev/original: 22.7, dev/translationese: 30.7, dev: 26.3, test: 22.3}
      fairseq_big_mined:     {dev/original: 22.6, dev/translationese: 31.2, dev: 26.4, test: 21.9}
      marian_big_bt:         {dev/original: 22.1, dev/translationese: 31.3, dev: 26.3, test: 21.9}
      fairseq_base_bt:       {dev/original: 22.2, dev/translationese: 32.1, dev: 26.8, test: 22.2}
      fairseq_big_bt:        {dev/original: 23.6, dev/translationese: 34.4, dev: 28.5, test: 23.7}
      marian_big_tbt:        {dev/original: 22.1, dev/translationese: 31.1, dev: 26.2, test: 22.1}
      fairseq_base_tbt:      {dev/original: 22.3, dev/translationese: 32.0, dev: 26.7, test: 22.2}
      fairseq_big_tbt:       {dev/original: 23.6, dev/translationese: 34.6, dev: 28.5, test: 23.1}
      rerank_all:            {dev/original: 25.6, dev/translationese: 35.2, dev: 29.9, test: 24.9}
      rerank_translationese: {dev/original: 23.2, dev/translationese: 35.3, dev: 29.3, test: 23.1}
      final:                 {dev/original: 25.4, dev/translationese: 33.9, dev: 29.1, test: 24.7}
      bt_quarter:            {dev: 26.1}
      bt_half:               {dev: 26.2}
      bt_all:                {dev: 26.3}
      tbt_quarter:           {dev: 26.1}
      tbt_half:              {dev: 26.1}
      tbt_all:               {dev: 26.3}
      fwd_quarter:           {dev: 26.3}
      fwd_half:              {dev: 26.4}
      fwd_all:               {dev: 26.3}
