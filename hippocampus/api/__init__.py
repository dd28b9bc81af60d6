"""One module per use case: each sequences read, guard, commit and render."""
