"""The release that this is."""

__version__ = "4.2.0"
