"""The decider that needs no language model."""
