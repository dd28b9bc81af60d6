"""What the owner and the agent do with memories: recall, edit, forget, review and decay."""
