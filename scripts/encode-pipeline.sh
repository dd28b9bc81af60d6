#!/bin/sh
exec python3 "$(dirname "$0")/encode-pipeline.py" "$@"
