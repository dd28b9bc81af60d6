"""Lessons about doing the work."""
