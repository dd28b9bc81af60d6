"""The dashboard: pure functions that prepare one self-contained page."""
