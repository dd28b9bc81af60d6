"""Chooses the records for the per-turn block."""
