"""Consent, secrets, retention, and what may be shown."""
