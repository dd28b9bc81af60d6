"""One writer for each export format but JSON."""
