"""From signals to memories."""
