"""The vault's use cases. Nothing else imports them until a store has a vault."""
