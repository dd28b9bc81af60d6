"""Pure domain types and rules: no disk, clock or model."""
