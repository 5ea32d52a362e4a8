#!/usr/bin/env bash
# The cpu preset of cs-en-doc, unchanged, on WMT's news: news-doc.sh SHARED_DATA_FOLDER WORK_FOLDER
# The old test sets are in their documents' order but have no ids, so each year counts as one document.
set -eu
news=$1/newstest-cs-en data=$2/data
mkdir -p "$data"

# join CORPUS LANGUAGE IDS YEAR...
join() {
    local text=$data/$1.$2 ids=$data/$3 language=$2
    shift 3
    for year; do zcat "$news/newstest$year.$language.gz"; done > "$text"
    for year; do zcat "$news/newstest$year.$language.gz" | sed "s/.*/$year/"; done > "$ids"
}
join train cs train.documents 2015 2016 2017 2018
join train en train.documents 2015 2016 2017 2018
join mono en mono.en.documents 2013 2014

# NTREX has real ids. Its first 30 documents are dev, and the other 93 are test.
dev_lines=$(zcat "$1/ntrex/ntrex.docids.gz" | uniq -c | awk 'NR <= 30 { lines += $1 } END { print lines }')
for file in cs:cs en:en docids:documents; do
    zcat "$1/ntrex/ntrex.${file%:*}.gz" | sed -n "1,${dev_lines}p" > "$data/dev.${file#*:}"
    zcat "$1/ntrex/ntrex.${file%:*}.gz" | sed "1,${dev_lines}d" > "$data/test.${file#*:}"
done
marian-wmt recipe run cs-en-doc --preset cpu --data "$data" --out "$2/run"
