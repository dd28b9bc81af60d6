"""Selects, previews, erases and verifies."""
