"""The search index on a shared store's server. Its tables are in `storage/postgres/migrations`."""
