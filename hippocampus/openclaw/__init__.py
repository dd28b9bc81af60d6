"""The host: its config, command line, cron jobs, transcripts and plugin."""
