"""The embedding, reranking, entailment and chat models."""
