"""Other agents: what they may read, and what they propose."""
