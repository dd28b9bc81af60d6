"""Readers for what other products keep: data exports, transcripts and lists of facts."""
