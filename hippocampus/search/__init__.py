"""Finds and ranks records for a question or a turn."""
