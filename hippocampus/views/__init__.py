"""What is rendered from the memories: the core, the per-turn block and the dashboard."""
