"""hippocampus beside other memory systems: see docs/internals/architecture.md."""
