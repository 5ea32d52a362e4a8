title: The first model of cs-en-tbt, trained by Marian, and nothing after it
extends: cs-en-tbt
unused_steps: skip

presets:
  cpu: {first_arch: primed-small, vocab_scale: 1, source_vocab_scale: 2, baseline_length: "4e,6000u", average: 16}

steps:
  baseline: {marian: {min-updates: 1}}
  report:
    sets: {test: test}
    systems: {final: baseline_model, unaveraged: null, averaged: null, sampled: null, polished: null, sampled_polished: null}
