"""Turns, memories, scores, settings and errors. Pure: no disk, clock or model."""
