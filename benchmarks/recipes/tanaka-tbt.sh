#!/usr/bin/env bash
# The cpu preset of cs-en-tbt, unchanged, on another pair: tanaka-tbt.sh TANAKA_FOLDER WORK_FOLDER
# 20,000 pairs stay parallel, and 10,000 others give their English side.
set -eu
mkdir -p "$2/data"
cp -f "$1"/{dev,test}.{ja,en}.gz "$2/data"
for language in ja en; do
    zcat "$1/train.$language.gz" | sed -n 1,20000p > "$2/data/train.$language"
done
zcat "$1/train.en.gz" | sed -n 40001,50000p > "$2/data/mono.en"

marian-wmt recipe run cs-en-tbt --pair ja-en --preset cpu --data "$2/data" --out "$2/run"
