"""The search cache, embeddings and ranking."""
