#!/bin/sh
# As HIPPOCAMPUS for the scorers: after `install`, it connects the store to a fresh schema.
#   HIPPOCAMPUS="tests/support/connected.sh URL PYTHON"     with the password in PGPASSWORD
url=$1 python=$2
shift 2
[ "$1" = install ] || exec "$python" -P -m hippocampus "$@"
"$python" -P -m hippocampus "$@" &&
  "$python" -P -m hippocampus store connect "$url" --schema "s$(date +%s)_$$" --yes >/dev/null
