"""The Python interface: a facade over the other use cases."""
