"""From turns to memories: ingest, deciders, checks and reconciliation."""
