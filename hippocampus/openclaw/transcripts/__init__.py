"""Reads the host's transcripts as turns."""
