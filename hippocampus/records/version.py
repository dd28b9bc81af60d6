"""The package's version."""

__version__ = "4.2.0"
