title: NICT's systems on the Tanaka corpus, in half an hour of one core
extends: ja-en-nict

settings:
  vocab_size: {ja: 2400, en: 700}
  marian_base_arch: &arch {extends: tiny, enc-depth: 2, transformer-dim-ffn: 192, mini-batch-words: 600,
                           learn-rate: 0.002, lr-warmup: 50, lr-decay-inv-sqrt: [50], save-freq: 150u, valid-freq: 1000u}
  marian_big_arch:   {<<: *arch, seed: 2}
  fairseq_base_arch: {<<: *arch, seed: 3}
  fairseq_big_arch:  {<<: *arch, seed: 4}
  highway_arch:      {<<: *arch, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -1}
  first_length: 300u
  second_length: 300u
  mining_lines: 10k
  quarter_lines: 2.5k
  half_lines: 5k
  all_lines: 10k

steps:
  vocab: {moses: []}  # the text is tokenised already

  # Only these three start from scratch. All others go on from the baseline for 300 updates.
  fit_baseline: &scratch {marian: {after: 3000u, learn-rate: 0.005, lr-warmup: 400, lr-decay-inv-sqrt: [400], save-freq: 500u}}
  fit_highway: *scratch
  fit_reverse: *scratch

  fit_fairseq_base: &onwards {init: baseline}
  fit_fairseq_big: *onwards
  fit_low: *onwards
  fit_middle: *onwards
  fit_high: *onwards
  fit_marian_mined: *onwards
