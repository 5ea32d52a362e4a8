#!/usr/bin/env bash
# ja-en-nict at a small size: tanaka-nict.sh TANAKA_FOLDER WORK_FOLDER
set -eu
"$(dirname "$0")/tanaka-data.sh" "$1" "$2/data" 30000
marian-wmt recipe run "$(dirname "$0")/tanaka-nict.yml" --preset demo --data "$2/data" --out "$2/run"
