"""Proposals from other agents: their senders, their checks and their promotion."""
