"""What a named program may read and write, under its grant."""
