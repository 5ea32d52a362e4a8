title: CUNI-DocTransformer
extends: parts/czeng.yml
source: en
target: cs

settings:
  forward_translated: null
  max_characters: 3000
  max_subwords: 750
  max_length: 752  # with the end mark, and room for a tag
  windows: true

presets:
  demo:
    demo: {documents: true}
    arch: tiny
    final_length: 1600u
    max_characters: 200
    max_subwords: 90
    max_length: 100
    windows: {before: 60, main: 80, total: 200}
  cpu:
    arch: small
    final_length: 11000u
    max_characters: 600
    max_subwords: 180
    max_length: 182
    windows: {before: 130, main: 300, total: 500}
  gpu: {arch: base, final_length: 200000u}
  wmt:
    # CUBBITT's batches of 18,000 pieces, and its hour between checkpoints
    arch: {extends: deep, mini-batch-fit: false, mini-batch-words: 18000, save-freq: 3600u, valid-freq: 3600u}
    final_length: 700000u
    back_translated: real_czech
    report.paper: {final: {test: 22.19}}

steps:
  clean:       {duplicates: false}  # a repeated sentence is context in another document
  target_mono: {duplicates: false}
  vocab:       {symbols: ["¬"]}

  sequences:      &sequences {do: sequences, data: clean, max_characters: $max_characters, max_subwords: $max_subwords}
  back_sequences: {<<: *sequences, data: $back_translated}
  dev_sequences:  {<<: *sequences, data: dev}

  mix:       {authentic: sequences, back_translated: back_sequences, tag_source: false}
  cuni:      {dev: dev_sequences, windows: [8], marian: {max-length: $max_length}}
  final:     {point: best}
  documents: {do: document, model: final, windows: $windows, split: true}
  fixed:     {model: documents}

  report: {systems: {unaveraged: null, sentences: final}}
