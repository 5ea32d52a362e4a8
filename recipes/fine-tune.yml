title: Fine-tuning

settings:
  model: null        # the parent, from --model. Its languages are the recipe's, unless --pair names others
  # The defaults of these three are for a new domain, a new source language and a new target language.
  epochs: null       # at most, as dev chooses the length: 15, 6 and 15
  replay: null       # pairs of the old domain for each new one: 3, 1 and 0
  child_share: null  # the most that the trained weights count against the parent's: 0.8, 1 and 1
  new_words: true    # false adds only new characters to the vocabulary
  learn_rate: null   # by default it follows the parent's size
  trainer: null
  language_id: default

presets:  # the architecture is always the parent's. There are fewer epochs where they would pass `max_pairs`
  demo:
    batch_words: 400
    max_pairs: 4k
    language_id: off
  cpu:
    trainer: auto  # the built-in trainer, if it supports the parent
    batch_words: 400
    max_pairs: 50k
  medium:
    batch_words: 4000
    max_pairs: 2M
  gpu:
    batch_words: 12000
    max_pairs: 10M
  wmt:  # earlier years' test sets, as WMT systems are tuned, for a Czech-English parent of either direction
    batch_words: 4000
    max_pairs: 50k
    data.train: [{sacrebleu: wmt15}, {sacrebleu: wmt16}, {sacrebleu: wmt17}]
    data.dev: [{sacrebleu: wmt18}]
    data.test: [{sacrebleu: wmt21}]

steps:
  parent: {do: import_model, path: $model, adapt: related}
  clean:  {do: clean, data: train, language_id: $language_id}
  child:  {do: fine_tune, model: parent, data: clean, epochs: $epochs, max_pairs: $max_pairs, replay: $replay,
           child_share: $child_share, new_words: $new_words,
           marian: {mini-batch-words: $batch_words, learn-rate: $learn_rate, trainer: $trainer}}
  report: {do: report, systems: {parent: parent, final: child}}
