"""Encrypted backup, dormancy and guardians. It needs the `vault` extra."""

MISSING_EXTRA = 'The vault needs its extra. In a clone of hippocampus: pip install ".[vault]"'
