"""The search index: a cache of the store's words and vectors."""
