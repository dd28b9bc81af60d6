"""Long-term memory for OpenClaw agents."""

# Nothing is imported here: `load-core` runs before every reply and must start at once.
__version__ = "4.0.0"
