"""Programs that read memories under a grant."""
