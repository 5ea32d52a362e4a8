title: The first model of cs-en-tbt, and nothing after it
extends: cs-en-tbt
unused_steps: skip

steps:
  baseline: {marian: {min-updates: 1}}
  report:
    sets: {test: test}
    systems: {final: baseline_model, unaveraged: null, averaged: null, sampled: null, polished: null, sampled_polished: null}
