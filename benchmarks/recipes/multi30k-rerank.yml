title: Reranking the Multi30k models
extends: multi30k-blocks.yml

steps:
  english: {do: join, parts: [mono, clean]}
  combined:
    do: rerank
    systems: {shuffled: final, blocks: blocks_best}
    scorers: {baseline: baseline_model, reverse: reverse_model}
    parallel: clean
    mono: english
    n_best: 10
  report:
    systems: {baseline: final, final: combined, blocks_last: null, blocks_averaged: null, blocks_best_one: null}
