title: CUNI-DocTransformer
extends: en-cs-doc
source: cs
target: en

presets:
  wmt:
    back_translated: real_english
    report.paper: null  # the paper gives no score for this direction
