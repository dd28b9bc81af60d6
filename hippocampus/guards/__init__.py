"""What may come in, what may go out, and how long it stays."""
