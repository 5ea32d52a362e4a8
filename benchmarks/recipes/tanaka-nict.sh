#!/usr/bin/env bash
# ja-en-nict at a small size: tanaka-nict.sh TANAKA_FOLDER WORK_FOLDER
# 30,000 pairs stay parallel, and the rest give each language 10,000 lines that the other does not translate.
set -eu
mkdir -p "$2/data"
cp -f "$1"/{dev,test}.{ja,en}.gz "$2/data"
for language in ja en; do
    zcat "$1/train.$language.gz" | sed -n 1,30000p > "$2/data/train.$language"
done
zcat "$1/train.ja.gz" | sed -n 30001,40000p > "$2/data/mono.ja"
zcat "$1/train.en.gz" | sed -n 40001,50000p > "$2/data/mono.en"

marian-wmt recipe run "$(dirname "$0")/tanaka-nict.yml" --preset demo --data "$2/data" --out "$2/run"
