"""The files, the lock and the atomic commit."""
