#!/usr/bin/env bash
# The cpu preset of en-cs-cuni, unchanged, on three parts of Multi30k: multi30k-cuni.sh MULTI30K_FOLDER WORK_FOLDER
# The first 10,000 pairs stay parallel. Each language gets 9,500 later lines that the other does not translate.
set -eu
mkdir -p "$2/data"
cp -f "$1"/{dev,test}.{en,cs}.gz "$2/data"
for language in en cs; do
    zcat "$1/train.$language.gz" | sed -n 1,10000p > "$2/data/train.$language"
done
zcat "$1/train.cs.gz" | sed -n 10001,19500p > "$2/data/mono.cs"
zcat "$1/train.en.gz" | sed -n 19501,29000p > "$2/data/mono.en"
marian-wmt recipe run en-cs-cuni --preset cpu --data "$2/data" --out "$2/run"
