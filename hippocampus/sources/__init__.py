"""Readers that yield turns."""
