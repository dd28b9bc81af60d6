"""hippocampus beside other memory systems: see docs/peers.md."""
