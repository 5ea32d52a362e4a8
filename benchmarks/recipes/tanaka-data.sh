#!/usr/bin/env bash
# Cut Tanaka into a --data folder: tanaka-data.sh TANAKA_FOLDER DATA_FOLDER PAIRS
# The first PAIRS, at most 30,000, stay parallel. Each language gets 10,000 later lines that the other does not translate.
set -eu
mkdir -p "$2"
cp -f "$1"/{dev,test}.{ja,en}.gz "$2"
for language in ja en; do
    zcat "$1/train.$language.gz" | sed -n "1,$3p" > "$2/train.$language"
done
zcat "$1/train.ja.gz" | sed -n 30001,40000p > "$2/mono.ja"
zcat "$1/train.en.gz" | sed -n 40001,50000p > "$2/mono.en"
