"""The store's files and their formats, the lock and the commit."""
