#!/usr/bin/env bash
# The cpu preset of cs-en-tbt, unchanged, on another pair: tanaka-tbt.sh TANAKA_FOLDER WORK_FOLDER
set -eu
"$(dirname "$0")/tanaka-data.sh" "$1" "$2/data" 20000
marian-wmt recipe run cs-en-tbt --pair ja-en --preset cpu --data "$2/data" --out "$2/run"
