title: CUNI-Marian-Baselines
extends: parts/czeng.yml
source: en
target: cs

presets:
  demo: {arch: tiny, final_length: 1200u}
  cpu:  {arch: small, final_length: 11000u}
  gpu:  {arch: base, final_length: 200000u}
  wmt:
    arch: {extends: big, save-freq: 500u}  # one epoch is short, and each block must hold 8 checkpoints
    final_length: 1e
    final.point: last  # as submitted; an epoch ends with an authentic block
    back_translated: real_czech
    forward_translated: real_english
    data.wmt15_16_18: [{sacrebleu: wmt15}, {sacrebleu: wmt16}, {sacrebleu: wmt18}]
    clean.exclude: &held_out [dev, wmt15_16_18, test]
    real_czech.exclude: *held_out
    real_english.exclude: *held_out
    report.sets: {dev: dev, wmt15_16_18: wmt15_16_18, test: test}
    report.paper:
      unaveraged: {wmt15_16_18: 27.4, test: 20.0}
      final:      {wmt15_16_18: 27.5, test: 20.1}

steps:
  vocab: {tags: [<auth+auth>, <auth+synth>, <synth+auth>]}
  mix:   {tags: authenticity, tag_source: true, tag_target: false}
