title: The first updates of Transformer Base, primed and not
source: cs
target: en

for_each:
  start: [primed, random]

settings:
  length: 120u
  words: 250  # of an update

steps:
  vocab: {do: subwords, data: train, size: 2000, byte_fallback: false}
  few:   {do: sample, data: dev, lines: 200}

  <start>:
    do: train
    data: train
    dev: few
    arch: base
    keep_checkpoints: 1
    marian: {prime: true, after: $length, mini-batch-fit: false, mini-batch-words: $words, optimizer-delay: 1,
             lr-warmup: 25%, lr-decay-inv-sqrt: [100%], disp-freq: 5%, valid-freq: 25%, save-freq: 100%,
             valid-metrics: [ce-mean-words], early-stopping: 0}
  random: {marian: {prime: false}}

  <start>_model: {do: checkpoint, of: <start>, beam: 1}
  report: {do: report, sets: {dev: few}, perturbed_lines: 0, systems: {random: random_model, final: primed_model}}
