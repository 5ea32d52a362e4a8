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
  watched_windows: [8]

presets:
  demo:
    demo: {documents: true, train: 20k, mono: 10k}
    arch: &tiny {extends: tiny, enc-depth: 2, transformer-dropout: 0, learn-rate: 0.005, save-freq: 40u}
    first_arch: *tiny
    first_length: 800u
    final_length: 2400u
    max_characters: 130
    max_subwords: 60
    max_length: 100
    windows: {before: 50, main: 30, total: 80, tail: 0}  # as in the paper, 60% of a training sequence
  cpu:
    final_length: 4e,20Mt
    watched_windows: []
    max_characters: 600
    max_subwords: 180
    max_length: 182
    windows: {before: 100, main: 200, total: 360}
  medium:
    arch: primed-large
    final_length: 12e,200000u
    max_characters: 1200
    max_subwords: 360
    max_length: 362
    windows: {before: 200, main: 400, total: 720}
  gpu: {arch: base-fitted, final_length: "20e,200000u"}
  wmt:
    # CUBBITT's batches of 18,000 pieces, and its hour between checkpoints
    arch: {extends: deep, mini-batch-fit: false, mini-batch-words: 18000, save-freq: 3600u, valid-freq: 3600u}
    final_length: 700000u
    back_translated: real_czech
    point: last  # the paper averages the last 8 checkpoints
    paper: {final: {test: 22.19}}

steps:
  clean:       {duplicates: false}  # a repeated sentence is context in another document
  target_mono: {duplicates: false}
  target_sample: {whole_documents: true}
  vocab:       {symbols: ["¬"]}

  sequences:      &sequences {do: sequences, data: clean, max_characters: $max_characters, max_subwords: $max_subwords}
  back_sequences: {<<: *sequences, data: $back_translated}
  dev_sequences:  {<<: *sequences, data: dev}

  mix:       {authentic: sequences, back_translated: back_sequences, tag_source: false}
  cuni:      {dev: dev_sequences, marian: {max-length: $max_length}}
  documents: {do: document, model: final, windows: $windows, split: true}
  sentences: {do: document, model: final, windows: false, split: true}
  fixed:     {model: documents}

  report: {systems: {unaveraged: null, sentences: sentences}}
