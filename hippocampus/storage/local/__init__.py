"""The embedded back end: records as rows of one SQLite file."""
