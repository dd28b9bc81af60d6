"""Facts that other agents propose."""
