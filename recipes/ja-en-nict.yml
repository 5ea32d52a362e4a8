title: NICT's WMT20 systems
extends: parts/nict.yml
source: ja
target: en

settings:
  scheme: {ja: sentencepiece, en: bpe}
  moses: [en]

steps:
  news_ja: {do: clean, optional: true, data: crawl_2019_ja, language_id: $language_id}

presets:
  cpu: {scheme: sentencepiece, moses: []}  # SentencePiece alone loses nothing, also of text that is tokenised already
  wmt:
    data.train:  # the paper's 15.2M pairs. Every `lines` is a rough guess, used only to estimate disk space
      - {mtdata: KECL-paracrawl-2-eng-jpn, lines: 10M}
      - {mtdata: Statmt-news_commentary-15-eng-jpn, lines: 2k}
      - {mtdata: Facebook-wikimatrix-1-eng-jpn, lines: 1.8M}
      - {mtdata: StanfordNLP-jesc_train-1-eng-jpn, lines: 2.8M}
      - {mtdata: Phontron-kftt_train-1-eng-jpn, lines: 0.4M}
      - {mtdata: Statmt-ted-wmt20-eng-jpn, lines: 0.2M}
    data.mono.ja:
      - {mtdata: Statmt-news_crawl-2019-jpn}
      - {mtdata: Statmt-news_commentary-15-jpn}
      - {mtdata: Statmt-commoncrawl-wmt22-jpn, sample: 200M, lines: 184M}
    data.crawl_2019_ja: {ja: [{mtdata: Statmt-news_crawl-2019-jpn, lines: 2M}]}
    source_news: news_ja
    target_news: news_en
    target_pool: pool_en
    paper:  # Tables 3, 6 and 4
      baseline:              {dev: 18.1, test: 19.1}
      fairseq_base:          {dev: 19.4, test: 18.7}
      fairseq_big:           {dev: 20.3}
      fairseq_big_mined:     {dev: 20.4, test: 19.3}
      fairseq_big_tbt:       {dev: 23.3, test: 19.9}
      rerank_all:            {dev: 25.5, test: 22.8}
      bt_quarter:            {dev: 21.1}
      bt_half:               {dev: 21.2}
      bt_all:                {dev: 21.1}
      tbt_quarter:           {dev: 21.1}
      tbt_half:              {dev: 21.2}
      tbt_all:               {dev: 21.4}
      fwd_quarter:           {dev: 18.3}
      fwd_half:              {dev: 17.4}
      fwd_all:               {dev: 16.4}
