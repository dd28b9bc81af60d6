"""Install, doctor, repair and conformance."""
