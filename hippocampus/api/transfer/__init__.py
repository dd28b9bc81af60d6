"""History in, and memories out."""
