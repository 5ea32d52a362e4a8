#!/usr/bin/env bash
# The cpu preset of ja-en-nict, unchanged, on Tanaka: tanaka-nict.sh TANAKA_FOLDER WORK_FOLDER
set -eu
"$(dirname "$0")/tanaka-data.sh" "$1" "$2/data" 30000
marian-wmt recipe run ja-en-nict --preset cpu --data "$2/data" --out "$2/run"
