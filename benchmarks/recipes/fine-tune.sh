#!/usr/bin/env bash
# Fine-tuning with default settings: fine-tune.sh SHARED_FOLDER WORK_FOLDER domain|language [SEED]
# SHARED_FOLDER holds data/ and models/. SEED draws another sample of Tatoeba.
set -eu
data="$1/data" work="$2"

if [ "$3" = domain ]; then  # the Multi30k model on 1,000 Tatoeba pairs; `multi30k` shows what it forgets
    mkdir -p "$work/tatoeba"
    python - "$data/tatoeba/tatoeba.cs-en" "$work/tatoeba" "${4:-1}" <<'PYTHON'
import random, sys
from pathlib import Path
from marian_wmt.corpus.text import read_lines, write_lines

stem, folder, seed = sys.argv[1:]
pairs = list(dict(zip(read_lines(Path(f"{stem}.cs.gz")), read_lines(Path(f"{stem}.en.gz")))).items())
random.Random(int(seed)).shuffle(pairs)
for name, part in {"train": pairs[:1000], "dev": pairs[1000:1500], "test": pairs[1500:3500]}.items():
    for language, lines in zip(("cs", "en"), zip(*part)):
        write_lines(Path(folder, f"{name}.{language}"), lines)
PYTHON
    time marian-wmt recipe run fine-tune --model "$1/models/multi30k-baseline" --data "$work/tatoeba" --out "$work/domain" \
        --set "data.multi30k={cs: $data/multi30k/${MULTI30K:-test}.cs.gz, en: $data/multi30k/${MULTI30K:-test}.en.gz}" \
        --set 'report.sets={dev: dev, multi30k: multi30k, test: test}'
else  # an hsb-de model on 3,000 dsb-de pairs, beside `parallel` on those pairs alone
    if [ -z "${PARENT:-}" ]; then
        marian-wmt recipe run parallel --data "$data/upper-sorbian" --pair hsb-de --out "${PARENT:=$work/hsb}"
    fi
    marian-wmt recipe run parallel --data "$data/lower-sorbian" --pair dsb-de --out "$work/alone"
    time marian-wmt recipe run fine-tune --model "$PARENT" --data "$data/lower-sorbian" --pair dsb-de --out "$work/language"
    marian-wmt recipe compare "$work/alone" "$work/language"
fi
