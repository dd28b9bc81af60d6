"""Backup, locking, guardians and succession."""

MISSING_EXTRA = 'The vault needs its extra. In a clone of hippocampus: pip install ".[vault]"'
