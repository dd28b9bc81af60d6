#!/bin/sh
# Recall and capture on labelled conversations, and the behaviour cases.
#   benchmarks/quality.sh SHARED     SHARED holds tools/, cases/ and data/
set -eu
shared=${1:?give the folder that holds tools/, cases/ and data/}
judge="$shared/tools/judge.py"
python3 "$shared/tools/cases.py" "$shared"/cases/*.toml "$shared"/reports/*.toml
python3 "$judge" recall "$shared/data/locomo" "$shared/data/beam" --baseline | tail -n 1
python3 "$judge" recall "$shared/data/locomo" "$shared/data/beam"
python3 "$shared/tools/lives.py" run "$shared"/data/prefeval/*.toml | tail -n 1
python3 "$shared/tools/lives.py" run "$shared"/lives/*.toml --ideal
python3 "$shared/tools/lives.py" run "$shared"/lives/*.toml
python3 "$judge" capture "$shared/data/memora"
python3 "$judge" recall "$shared/data/locomo" --deep
