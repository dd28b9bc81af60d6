"""Everything that knows OpenClaw's config, command line, cron and plugin."""
