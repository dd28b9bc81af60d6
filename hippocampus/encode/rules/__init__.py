"""The decider that needs no language model: English grammar, and embeddings for the rest."""
