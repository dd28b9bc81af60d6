"""The search index in a local SQLite file. It is a cache: deleting it loses nothing."""
