title: CUNI-Marian-Baselines
extends: parts/czeng.yml
source: en
target: cs

presets:
  demo:   {arch: tiny, final_length: 1200u}
  cpu:    {final_length: "4e,20Mt"}
  medium: {arch: primed-large, final_length: "8e,200000u"}
  gpu:    {arch: base-fitted, final_length: "15e,200000u"}
  wmt:
    arch: {extends: big, save-freq: 500u}  # one epoch is short, and each block must hold 8 checkpoints
    final_length: 1e
    point: last  # as submitted; an epoch ends with an authentic block
    back_translated: real_czech
    forward_translated: real_english
    data.wmt15_16_18: [{sacrebleu: wmt15}, {sacrebleu: wmt16}, {sacrebleu: wmt18}]
    reported_sets: {dev: dev, wmt15_16_18: wmt15_16_18, test: test}
    paper:
      unaveraged: {wmt15_16_18: 27.4, test: 20.0}
      final:      {wmt15_16_18: 27.5, test: 20.1}

steps:
  vocab: {tags: [<auth+auth>, <auth+synth>, <synth+auth>]}
  mix:   {tags: authenticity, tag_source: true, tag_target: false}
