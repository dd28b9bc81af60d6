"""A module for each part of the app. A page takes a `Visit`, and returns a response."""
