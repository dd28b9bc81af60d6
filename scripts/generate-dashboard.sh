#!/bin/sh
exec python3 "$(dirname "$0")/generate-dashboard.py" "$@"
