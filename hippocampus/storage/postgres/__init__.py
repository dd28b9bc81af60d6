"""A store that several machines share, on PostgreSQL. Only a connected workspace imports this."""
