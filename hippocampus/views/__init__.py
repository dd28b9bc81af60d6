"""What is rendered from the memories."""
