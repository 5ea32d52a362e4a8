title: The first updates of a small Highway Transformer, primed and not
source: ja
target: en

for_each:
  start: [random, open_gates, primed]

steps:
  vocab: {do: subwords, data: train, first_scale: 2, byte_fallback: extra}

  <start>:
    do: train
    data: train
    arch: primed-small
    marian: {after: 200u, min-updates: 1, mini-batch-words: 600, learn-rate: 0.002, save-freq: 100%, valid-freq: 100%,
             disp-freq: 25%, transformer-postprocess: dh, transformer-depth-scaling: true, carry-bias: -1}
  random: {marian: {prime: false, learn-rate: 0.004}}
  primed: {marian: {carry-bias: -2}}

  <start>_model: {do: checkpoint, of: <start>, beam: 1}
  report: {do: report, sets: {dev: dev}, perturbed_lines: 0,
           systems: {random: random_model, open_gates: open_gates_model, final: primed_model}}
