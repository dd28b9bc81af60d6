"""Encrypted backup, dormancy and guardians. It needs the `vault` extra."""
