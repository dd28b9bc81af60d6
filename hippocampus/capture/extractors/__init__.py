"""Turns a window of conversation into facts and episodes: by rules, by a model, or by the agent."""
