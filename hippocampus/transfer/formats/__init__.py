"""One reader for each product that can be imported."""
