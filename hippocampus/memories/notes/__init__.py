"""Sealed notes, which are kept word for word."""
